package wasm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

const regoData = `{"listed": ["/etc", 500, {"k": [1]}], "fields": ["host"]}`

// opaIn returns a command that runs in a folder with the policy and regoData.
func opaIn(t testing.TB, source string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Need(t, "opa"), args...)
	cmd.Dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "p.rego"), []byte(source), 0o600))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "data.json"), []byte(regoData), 0o600))
	return cmd
}

func buildRego(t testing.TB, source string, entries ...string) []byte {
	cmd := opaIn(t, source, "build", "-t", "wasm", "--wasm-include-print", ".")
	for _, entry := range entries {
		cmd.Args = append(cmd.Args, "-e", entry)
	}
	command(t, cmd)
	return must(os.ReadFile(filepath.Join(cmd.Dir, "bundle.tar.gz")))
}

const regoPolicy = `package p

echo := input.arguments.answer

guard := {"verdict": "deny"} if {
	input.arguments.path == "/etc"
} else := {"verdict": "deny"} if {
	some name in array.concat(data.fields, object.get(input.settings, "fields", []))
	input.arguments[name] == "bad"
} else := {"verdict": "deny"} if {
	contains(input.arguments.content, "secret")
} else := {"verdict": "deny"} if {
	some row in input.arguments.rows
	row.amount > 500
} else := {"verdict": "deny"} if {
	input.result.isError
} else := {"verdict": "allow"}

format := {"verdict": "allow", "reason": sprintf(input.arguments.format, input.arguments.values)}

clock := {"verdict": "allow", "reason": sprintf("%d", [time.now_ns()])} if print("at", input.tool, input.none, [1, "a"])

spin := {"verdict": "allow"} if {
	r := numbers.range(1, 1000)
	count([1 | some x in r; some y in r; some z in r; x == -1 - y - z]) == 0
}

conflict := {"verdict": verdict} if some verdict in ["allow", "deny"]
`

func TestRego(t *testing.T) {
	bundle := buildRego(t, regoPolicy, "p/echo", "p/guard", "p/format", "p/clock", "p/spin", "p/conflict")
	m := load(t, bundle)
	echo, guard := configure(t, m, "p.echo", "{}"), configure(t, m, "data.p.guard", `{"fields": ["user"]}`)
	fault := func(t *testing.T, p *Plugin, arguments string, code call.Code, words string) {
		t.Helper()
		_, err := p.Decide(t.Context(), ask(arguments), nil)
		wantFault(t, err, code, words)
	}

	t.Run("the module", func(t *testing.T) {
		if m.Digest() != sha256.Sum256(bundle) || m.Flavour() != "Rego" {
			t.Errorf("a %s module with the digest %s", m.Flavour(), m.Digest())
		}
		for _, entry := range []string{"", "p/none", "echo"} {
			if _, err := m.Configure(t.Context(), Setup{Entry: entry}); err == nil || !strings.Contains(err.Error(), `"p/clock"`) {
				t.Errorf("the entry %q: %v", entry, err)
			}
		}
	})

	t.Run("answers", func(t *testing.T) {
		wantVerdict(t, echo, `{}`, call.Pass)
		fault(t, echo, `{"answer": true}`, CodeBadReturn, "answered `true`, which is not an object: "+answerRemedy)
		fault(t, echo, `{"answer": {"allow": true}}`, CodeBadABIUse, `unknown member "allow"`)
		for arguments, want := range map[string]string{`{}`: `{}`, `{"answer": {"projection": {"a": [1.50, "\u0000𠀀"]}}}`: `{"a":[1.50,"\u0000𠀀"]}`} {
			if got := must(echo.Project(t.Context(), ask(arguments), nil)); string(got.JSON) != want {
				t.Errorf("%s projects to %s", arguments, got.JSON)
			}
		}
		if out := must(guard.Screen(t.Context(), asResult(ask(`{"isError": true}`)), nil)); out.Verdict != call.Deny {
			t.Errorf("an error is screened as %s", out.Verdict)
		}
	})

	t.Run("limits", func(t *testing.T) {
		fault(t, configure(t, m, "p/spin", "{}"), `{}`, CodeOutOfFuel, "raise `fuel`")
		fault(t, configure(t, m, "p/conflict", "{}"), `{}`, CodeTrap, "var assignment conflict")
		format := configure(t, m, "p/format", "{}")
		fault(t, format, `{"values": [1], "format": "`+strings.Repeat("%999999[1]d", 1000)+`"}`, CodeOutOfMemory, "128 MiB")
		fault(t, format, `{"format": "%d", "values": [`+strings.Repeat("9", 20_000)+`]}`, CodeBadABIUse, "at most 10000 digits")
		wantVerdict(t, format, `{"format": 1, "values": []}`, call.Pass)
		wantVerdict(t, guard, `{"deep": `+strings.Repeat("[", 500)+strings.Repeat("]", 500)+`}`, call.Allow)
	})

	t.Run("time and print", func(t *testing.T) {
		var trace Trace
		clock := configure(t, m, "p/clock", "{}")
		out := must(clock.Decide(t.Context(), ask(`{}`), &trace))
		if out.Reason != "1767225600000000000" || trace.Log != "at read <undefined> [1, \"a\"]\n" {
			t.Errorf("reason %q, log %q", out.Reason, trace.Log)
		}
		if again := wantVerdict(t, clock, `{}`, call.Allow); again.Fuel != out.Fuel {
			t.Errorf("fuel %d with a trace, and %d without", out.Fuel, again.Fuel)
		}
	})

	t.Run("case", func(t *testing.T) {
		for _, arguments := range []string{
			`{"Path": "/etc"}`, `{"\u0050ATH": "/etc"}`, `{"path": "a", "Path": "/etc"}`, `{"PATH": "a", "Path": "b"}`,
			`{"HOST": "bad"}`, `{"uſer": "bad"}`, `{"rows": [{}, {"Amount": 501}]}`,
		} {
			fault(t, guard, arguments, call.CodeAmbiguousKey, "case")
		}
		_, err := guard.Screen(t.Context(), asResult(ask(`{"iserror": true}`)), nil)
		wantFault(t, err, call.CodeAmbiguousKey, "isError")
		fault(t, guard, `{"\ud800": 1}`, call.CodeAmbiguousKey, "lone surrogate")
		wantVerdict(t, guard, `{"path": "a", "env": {"PATH": "/etc", "http_proxy": "", "HTTP_PROXY": ""}, "Verdict": 1}`, call.Allow)
	})

	t.Run("10 MB", func(t *testing.T) {
		text := strings.Repeat(`a line of \"text\"\n`, 500_000)
		rows := strings.Repeat(`{"order": "A-1001", "amount": 19.99, "currency": "EUR", "note": "left at the door"},`, 120_000)
		t.Log("fuel", wantVerdict(t, guard, `{"content": "`+text+`secret"}`, call.Deny).Fuel,
			wantVerdict(t, guard, `{"rows": [`+rows+`{"amount": 501}]}`, call.Deny).Fuel)
	})
}

func TestRegoLoad(t *testing.T) {
	bundle := buildRego(t, `package p
r := {"verdict": "deny"} if { data.listed[2].k; not data.listed[input.tool].absent; not object.get(data.listed[2], "absent", false) }
r := {"verdict": "deny"} if data.p.rules[input.tool]
rules.one if input.a
rules.two if input.b`, "p/r")
	unbundled := func(bundle []byte) []byte {
		bare, _, err := Unbundle(bundle)
		check(t, err)
		return bare
	}
	bare := unbundled(buildRego(t, "package p\nf(x) := x.a\nr := {\"verdict\": \"review\"} if not f(input)", "p/r"))
	wantVerdict(t, configure(t, load(t, bundle), "", "{}"), `{}`, call.Deny)
	wantVerdict(t, configure(t, load(t, bare), "", "{}"), `{}`, call.Review)

	e := newEngine(t, "")
	for want, file := range map[string][]byte{
		"built-in crypto.sha256 and http.send,": buildRego(t, "package p\nr := [http.send(input.b), crypto.sha256(input.a)]", "p/r"),
		"reads `data.listed`":                   unbundled(bundle),
		"reads `data.blocked`":                  buildRego(t, "package p\nr if input.tool in data.blocked", "p/r"),
		"reads `data.p.blocked`":                buildRego(t, "package p\nr if data.p.blocked[input.tool]", "p/r"),
		"reads `data.fields.inner`":             buildRego(t, "package p\nr if { x := data.fields; x.inner }", "p/r"),
		"reads `data`":                          unbundled(buildRego(t, "package p\nr if data[input.tool].blocked", "p/r")),
		"give the whole bundle":                 unbundled(buildRego(t, "package p\nr if some x in data.listed[input.k]", "p/r")),
		"name your data files":                  archive("policy.wasm", string(unbundled(bundle)), "data.json", "{}\n"),
		"version of OPA":                        bytes.Replace(bare, []byte("opa_wasm_abi_version"), []byte("opa_wasm_abi_VERSION"), 1),
		"does not know":                         bytes.ReplaceAll(bare, []byte("\x41\xc5\xbb\xf2\x88\x78"), []byte("\x41\xc6\xbb\xf2\x88\x78")), // another hash
		"must export opa_malloc":                bytes.Replace(bare, []byte("\x0aopa_malloc"), []byte("\x0aopa_calloc"), 1),
		"data.json cannot be read":              archive("policy.wasm", string(bare), "data.json", "{"),
	} {
		if _, err := e.Load(t.Context(), file, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRegoSeesWhatWasSent(f *testing.F) {
	p := configure(f, load(f, buildRego(f, "package p\nr := {\"projection\": input.arguments}", "p/r")), "", "{}")
	f.Add(`{"a": [1.50, -0, 1e400, null, true, false, "\u0000\ud840\udc00é"], "": {"b": {}, "c": []}}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		sent, err := jsontree.Parse([]byte(arguments))
		if err != nil || sent.Kind() != jsontree.Object || strings.Count(arguments, "[")+strings.Count(arguments, "{") > 200 {
			t.Skip()
		}
		for v := range sent.Walk() {
			if !utf8.Valid(v.Text()) || !utf8.Valid(v.Key().Text()) {
				t.Skip()
			}
		}
		out, err := p.Project(t.Context(), ask(arguments), nil)
		if err != nil || jsontree.MustParse(string(out.JSON)).Digest() != sent.Digest() {
			t.Errorf("it saw %s, %v", out.JSON, err)
		}
	})
}

// archive packs names and contents.
func archive(files ...string) []byte {
	var out bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	w := tar.NewWriter(zipped)
	for i := 0; i < len(files); i += 2 {
		must(0, w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		must(fmt.Fprint(w, files[i+1]))
	}
	must(0, w.Close())
	must(0, zipped.Close())
	return out.Bytes()
}

func TestBadBundles(t *testing.T) {
	for want, file := range map[string][]byte{
		"no policy.wasm":    archive("/p.rego", "package p"),
		"unexpected EOF":    archive("/policy.wasm", "a")[:30],
		`"/a/data.json"`:    archive("/policy.wasm", "a", "a/data.json", "{}"),
		`"/data.yaml"`:      archive("/policy.wasm", "a", "data.yaml", "{}"),
		`"/policy.wasm", a`: archive("/policy.wasm", "a", "./policy.wasm", "b"),
		"more than 64 MiB":  archive("/policy.wasm", "a", "padding", strings.Repeat("0", maxUnpacked)),
	} {
		if _, _, err := Unbundle(file); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "opa build -t wasm") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
