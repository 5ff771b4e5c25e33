package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const tenMB = 10_000_000

// longText is an argument v of 10 MB that repeats a unit, which is JSON text like the rest.
func longText(start, unit, end string) func() string {
	return func() string { return `{"v":"` + start + strings.Repeat(unit, tenMB/len(unit)) + end + `"}` }
}

// longList is an argument v of 10 MB, whose items are JSON with their number in place of a %d.
func longList(item string) func() string {
	return func() string {
		text := []byte(`{"v":[`)
		for i := 1; len(text) < tenMB; i++ {
			text = append(fmt.Appendf(text, item, i), ',')
		}
		return string(text[:len(text)-1]) + "]}"
	}
}

func repeated(item string, n int) func() string {
	return func() string { return `{"v":[` + item + strings.Repeat(","+item, n) + `]}` }
}

// A text, and parts of settings.
const (
	prose   = `The quick brown fox, aged 12, drops by the table.\n`
	sql     = `"regex":"(?i)\\b(drop|truncate)\\s+table\\b|password.{0,40}="`
	git     = `"commands":["git status","git add *","git commit -m *"],"except":["--force","-f"],"match":"allow"`
	hosts   = `"hosts":["example.test","*.example.test","*"],"except":["admin.*"],"match":"allow"`
	folders = `"roots":["@/proj"],"base":"@/proj","except":["**/.env",".git"],"match":"allow"`
	tiers   = `"base":{"*":0},"tiers":[{"name":"low","from":0,"verdict":"allow"},{"name":"high","from":50}]`
)

func unless(condition string) string {
	return `{"cases":[{"when":` + condition + `,"verdict":"deny"}],"otherwise":"allow"}`
}

// Each policy has the default fuel and memory here, and a fault fails the test.
func TestTenMegabytes(t *testing.T) {
	d, facts := project(t)
	for _, c := range []struct {
		name, settings string
		arguments      func() string
		want           string // the verdict, or how the projection ends
	}{
		{"match text", unless(`{"argument":"/v",` + sql + `}`), longText("", prose, ""), "allow"},
		{"match Greek", unless(`{"argument":"/v","regex":"\\pL{30}"}`), longText("", "καλημέρα κόσμε ", ""), "allow"},
		{"match strings", unless(`{"argument":"/v/*","glob":"*.{pem,key}"}`), longList(`"src/generated/%d.go"`), "allow"},
		{"match length", unless(`{"argument":"/v","longer_than":4096}`), longList(`%d`), "deny"},
		{"match numbers", unless(`{"argument":"/v","some":{"above":1e9}}`), longList(`%d`), "allow"},
		{"shell text", `{"arguments":["/v"],` + git + `}`, longText(`git commit -m \"`, prose, `\"`), "allow"},
		{"shell words", `{"arguments":["/v"],` + git + `}`, longText("git add", " src/main.go", ""), "allow"},
		{"shell foreign words", `{"arguments":["/v"],` + git + `}`, longText("git add", " док/файл.md", ""), "allow"},
		{"shell list", `{"arguments":["/v/*"],` + git + `}`, longList(`"git add internal/generated/messages/file_%d.go"`), "allow"},
		{"shell quoted list", `{"arguments":["/v/*"],` + git + `}`, longList(`"git commit -m 'Fix %d. ` + strings.Repeat(prose, 4) + `'"`), "allow"},
		{"shell argv", `{"arguments":["/v/*"],"argv":true,"commands":["src/generated/1.go *"],"except":["-f"]}`, longList(`"src/generated/%d.go"`), "pass"},
		{"urls text", `{"arguments":["/v"],` + hosts + `}`, longText("https://example.test/?q=", "a%20b", ""), "allow"},
		{"urls list", `{"arguments":["/v/*"],` + hosts + `}`, longList(`"https://docs.example.com/reference/pages/%d"`), "allow"},
		{"risk text", `{` + tiers + `,"factors":[{"name":"sql","points":50,"when":{"argument":"/v",` + sql + `}}]}`, longText("", prose, ""), "allow"},
		{"risk list", `{` + tiers + `,"factors":[{"name":"n","points":6,"per_item":"/v"}]}`, repeated(`"repository:read"`, tenMB/18), "allow"},
		{"confirm text", `{"target":"/v","confirmation":"/sure"}`, longText("", prose, ""), "deny"},
		{"confirm list", `{"target":"/v","confirmation":"/sure"}`, longList(`%d`), "deny"},
		{"require text", `{"arguments":["/v"]}`, longText("", " ", "x"), "pass"},
		{"require list", `{"arguments":["/v/*"]}`, longList(`"ticket number %d"`), "pass"},
		{"redact text", `{}`, longText("", prose, `","token":"x`), `"token":"[redacted]"}`},
		{"redact list", `{"arguments":["/v/*/n"]}`, longList(`{"n":%d,"id":"` + prose + `x","apiKey":"k"}`), `x","apiKey":"[redacted]"}]}`},
		{"pick text", `{"length":["/v"]}`, longText("", "a", ""), `{"v":10000000}`},
		{"pick list", `{"keep":["/v/*/id"],"length":["/v/*/n"]}`, longList(`{"id":"x","n":"ab","m":"` + prose + `%d"}`), `{"id":"x","n":2}]}`},
		{"paths text", `{"arguments":["/v"],` + folders + `}`, longText("", "a/", ""), "deny"},
		{"paths list", `{"arguments":["/v/*"],` + folders + `}`, longList(`"sub/` + strings.Repeat("name", 60) + `%d"`), "allow"},
		{"paths short ones", `{"arguments":["/v/*"],` + folders + `}`, repeated(`"a.txt"`, 20_000), "allow"},
	} {
		t.Run(c.name, func(t *testing.T) {
			name, _, _ := strings.Cut(c.name, " ")
			p, arguments := standard(t, name, d.expand(c.settings), facts), d.expand(c.arguments())
			run, got := p.Decide, func(out wasm.Output) string { return out.Verdict.String() }
			if p.Has(wasm.Project) {
				run, got = p.Project, func(out wasm.Output) string { return string(out.JSON[max(0, len(out.JSON)-len(c.want)):]) }
			}
			out, err := run(t.Context(), question(reader, arguments), nil)
			if err != nil || got(out) != c.want {
				t.Errorf("got %s (%s), %v; want %s", got(out), out.Reason, err, c.want)
			}
			t.Logf("%d fuel a byte", int(out.Fuel)/len(arguments))
		})
	}
}
