package plugins_test

import (
	"bytes"
	"net/netip"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// These tests only judge and parse strings. Nothing is fetched or resolved.

// testURLs wants the URLs under "" inside, and the others denied with that reason. Spaces separate them.
func testURLs(t *testing.T, settings string, byReason map[string]string) policy {
	t.Helper()
	p := standard(t, "urls", `{"arguments":["/v"],`+settings+`}`, nil)
	for reason, urls := range byReason {
		for text := range strings.FieldsSeq(urls) {
			if reason == "" {
				p.expect(t, reader, holding(text), pass, "")
			} else {
				p.expect(t, reader, holding(text), deny, reason)
			}
		}
	}
	return p
}

func TestURLsHosts(t *testing.T) {
	p := testURLs(t, `"hosts":["Good.test","*.wild.test","alt.test:8443","any.test:*"],"except":["admin.*","Old.wild.test."]`, map[string]string{
		"": `https://good.test HTTP://GOOD.TEST./ https://good.test:443/a@b\c?d=é#e https://good.test?a https://good.test#a https://a.b.wild.test
			https://alt.test:8443 http://any.test:1 https://any.test https://xn--caf-dma.wild.test`,
		"use a URL on Good.test or": `https://good.test.bad.test https://notgood.test https://a.good.test https://wild.test https://awild.test
			https://bad.test/good.test https://bad.test?.good.test https://bad.test#.wild.test`,
		"different hosts": `https://bad.test\@good.test https://good.test@bad.test https://good.test\.bad.test https://a:b@good.test
			https://good.test#@bad.test https://good.test?@bad.test https://good.test:443@bad.test`,
		"different ways": `https://good%2etest https://good。test https://ｇood.test https://café.wild.test https://good.test.. https://.wild.test
			https://bad.test;.wild.test https://{bad.test,a}.wild.test https://xn--admin-.wild.test https://good.test:1:443`,
		"has no host":         `https:///good.test https:// https://:443`,
		"not a full URL":      `good.test //good.test https:good.test https:/good.test https:\\good.test data:,a`,
		"use https or http":   `ftp://good.test file://good.test/a view-source:https://good.test javascript:a//https://good.test ://good.test`,
		"port that is not al": `https://good.test:80 http://good.test:443 https://alt.test`,
		"not a plain number":  `https://good.test: https://good.test:0443 https://any.test:65536 https://any.test:+1 https://any.test:0`,
		"takes out":           `https://admin.wild.test https://ADMIN.wild.test. https://old.wild.test`,
	})
	for _, text := range []string{" https://good.test", "https://good.test/ https://bad.test", "https://good.\ttest", "https://good.test/\r\na", "https://good.test\x00.bad.test"} {
		p.expect(t, reader, holding(text), deny, "a space or a control character")
	}
}

func TestURLsLocalHosts(t *testing.T) {
	testURLs(t, `"hosts":["*"],"except":["8.8.4.4","[2606:4700:0::2]"]`, map[string]string{
		"": `https://example.com http://8.8.8.8 http://172.32.0.1 http://100.128.0.1 http://[2606:4700::1] http://localhost.example.com http://1.example.com`,
		"local or private": `http://localhost http://LOCALHOST. http://a.localhost http://localhost.localdomain http://ip6-loopback http://db http://a.internal
			http://printer.local http://a.home.arpa http://127.0.0.1 http://127.255.0.3 http://0.0.0.0 http://10.1.2.3 http://172.31.0.1 http://192.168.1.1
			http://169.254.1.1 http://100.64.0.1 http://198.18.0.1 http://224.0.0.1 http://255.255.255.255 http://[::] http://[::1] http://[0:0::01]
			http://[::ffff:127.0.0.1] http://[::FFFF:7f00:1] http://[::127.0.0.1] http://[64:ff9b::7f00:1] http://[64:ff9b:1::1] http://[2002:7f00:1::]
			http://[2001:0:1::1] http://[fe80::1] http://[fd00::1] http://[fec0::1] http://[ff02::1] http://[::ffff:8.8.4.4]`,
		"different ways": `http://2130706433 http://0x7f000001 http://0X7F.0.0.1 http://0177.0.0.1 http://127.1 http://127.0.1 http://0 http://127.0.0.01
			http://127.0.0.1. http://8.8.8.010 http://127.0.0.0x1 http://１２７.0.0.1 http://127。0。0。1 http://%31%32%37.0.0.1 http://ⓛocalhost
			http://local%68ost http://localhost.. http://a.xn--localhost- http://[fe80::1%25eth0] http://[2606:4700::1%1] http://[8.8.8.8] http://[::1:80 http://::1`,
		"its usual port": `http://example.com:22`,
		"takes out":      `http://8.8.4.4 http://[2606:4700::2]`,
	})
	testURLs(t, `"hosts":["*:*","localhost:3000","[0::1]:*","10.0.0.1","*.corp.internal"],"schemes":["http","git"]`, map[string]string{
		"":                 `http://localhost:3000 http://[::1]:9 http://10.0.0.1 git://10.0.0.1 http://a.corp.internal http://example.com:22`,
		"port that is not": `http://localhost:3001 http://10.0.0.1:22 git://10.0.0.1:80`,
		"local or private": `http://127.0.0.1:3000 http://10.0.0.2 http://[::ffff:10.0.0.1] http://a.internal`,
		"use http or git":  `https://example.com`,
	})
}

func TestURLsRefusesBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`"except":[]`:                          "`hosts` is missing or empty",
		`"host":["a.test"]`:                    "did you mean `hosts`?",
		`"hosts":["*"],"schemes":[]`:           "`schemes` is missing or empty",
		`"hosts":["*"],"schemes":["https://"]`: "the name alone",
		`"hosts":["*"],"except":["a.test/b"]`:  "no host can match",
		`"hosts":["*"],"except":["a.test:80"]`: "no host can match",
	} {
		expectRefusal(t, "urls", `{"arguments":["/v"],`+settings+`}`, nil, want)
	}
	for host := range strings.FieldsSeq(`https://a.test a.test/b *a.test a.*.test *. é.test 127.1 ::1 10.0.0.0/8 a.test: a.test:x *.8.8.8.8`) {
		expectRefusal(t, "urls", `{"arguments":["/v"],"hosts":["`+host+`"]}`, nil, "is not a host")
	}
}

// Wherever Node's WHATWG parser or net/url finds a host in a URL that is inside, it must be one that the rule names.
func TestURLsAgreeWithParsers(t *testing.T) {
	node := testenv.Need(t, "node")
	pieces := rapid.SampledFrom(append(strings.Fields(`good.test good.test bad.test .good.test localhost 127 0 1 8.8.8.8 127.0.0. 10.0.0.1 0x7f 017 2130706433
		[::1] [2606::1] [::ffff: ] xn-- - a A . . / / \ @ : :443 :80 ? # % %2e %40 ; 。 ｌ`), "\t", " ", "\u00ad"))
	starts := rapid.SampledFrom([]string{"https://", "https://", "HTTP://", "http://good.test", "https:/", "https:"})
	for hosts, named := range map[string]func(host string) bool{
		`"good.test","*.good.test"`: func(host string) bool { return strings.HasSuffix("."+host, ".good.test") },
		`"*"`: func(host string) bool {
			if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
				return address.Unmap().IsGlobalUnicast() && !address.Unmap().IsPrivate()
			}
			return strings.Contains(host, ".") && !strings.HasSuffix(host, ".localhost")
		},
	} {
		p := standard(t, "urls", `{"arguments":["/v"],"hosts":[`+hosts+`]}`, nil)
		var inside []string
		rapid.Check(t, func(rt *rapid.T) {
			for range 100 {
				text := starts.Draw(rt, "start") + strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(rt, "pieces"), "")
				if p.decide(t, reader, holding(text)).Verdict == pass {
					inside = append(inside, text)
				}
			}
		})
		cmd := exec.Command(node, "-e", `for (const u of JSON.parse(require("fs").readFileSync(0, "utf8"))) console.log(URL.canParse(u) ? new URL(u).hostname : "")`)
		cmd.Stdin = bytes.NewReader(call.Marshal(inside))
		out, err := cmd.Output()
		found := strings.Split(string(out), "\n")
		if err != nil || len(found) != len(inside)+1 || !slices.Contains(found, "good.test") {
			t.Fatalf("node read %d of %d URLs: %v", len(found)-1, len(inside), err)
		}
		for i, text := range inside {
			readings := []string{found[i]}
			if parsed, err := url.Parse(text); err == nil {
				readings = append(readings, parsed.Hostname())
			}
			for _, host := range readings {
				if host != "" && !named(strings.ToLower(strings.TrimSuffix(host, "."))) {
					t.Errorf("%q is inside %s, but its host is %q", text, hosts, host)
				}
			}
		}
	}
}

func BenchmarkURLs(b *testing.B) {
	standard(b, "urls", `{"arguments":["/v"],"hosts":["example.com","*.example.com"]}`, nil).
		benchmark(b, reader, holding("https://docs.example.com/guide?page=2"), pass)
}
