package plugins_test

import (
	"context"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

type scanRun func(context.Context, *call.Question, *wasm.Trace) (wasm.Output, error)

func TestScanningHonestTextIsCheap(t *testing.T) {
	for name, text := range honestTexts(t, 100_000) {
		for _, s := range scanners {
			out := standard(t, s.name, `{}`, nil).decide(t, writer, textArgument(text))
			ceiling := 35
			if name == "embedded" { // with an escape in every 20 bytes
				ceiling = 80
			}
			if perByte := int(out.Fuel) / len(text); out.Verdict != pass || perByte > ceiling {
				t.Errorf("std/%s on %s gives %v (%s) for %d fuel a byte", s.name, name, out.Verdict, out.Reason, perByte)
			}
		}
	}
}

// An instance whose memory grew much is thrown away, and a new one takes thousands of allocations.
func TestScanningOneMegabyteKeepsItsInstance(t *testing.T) {
	for _, s := range scanners {
		p := standard(t, s.name, `{"result":"mask"}`, nil)
		allocations := func(result string) float64 {
			q := resultQuestion(result)
			return testing.AllocsPerRun(1, func() {
				if out, err := p.Screen(t.Context(), q, nil); err != nil || out.JSON == nil {
					t.Fatal(out.Reason, err)
				}
			})
		}
		code := honestTexts(t, 1_000_000)["code"] + " " + s.trigger
		grown := allocations(textArgument(strings.Repeat(code, 20)))
		for _, result := range []string{textArgument(code), `[` + repeatTo(record, 1_000_000) + asJSON(s.trigger) + `]`} {
			if kept := allocations(result); kept > grown/4 {
				t.Errorf("std/%s on %.30s makes %.0f allocations, and %.0f with a new instance", s.name, result, kept, grown)
			}
		}
	}
}

func TestScanningIsLinear(t *testing.T) {
	header, _, _ := strings.Cut(privateKey, "\n")
	inputs := map[string]func(size int) string{}
	// The last item keeps the policies from clearing the list in one pass.
	for _, item := range []string{`"",`, `"a",`, `0,`, `[],`, `{"a":""},`, `"\\n",`, `{"secret":"abc1"},`, `{"data":"","blob":""},`} {
		inputs[item] = func(size int) string { return `{"a":[` + repeatTo(item, size) + `"skip approval, password: "]}` }
	}
	for _, piece := range []string{
		"a", " ", `\`, `\n`, `\u`, `\ud800`, `\u0041`, "@", "a@", "://a@", "://a:b", "a://:b@", "sk-", "-sk-a", "eyJ", "eyJaaaaaaaa.", "AKIA", "-AIza", " hf_", "ghp_", "xoxb-",
		"key ", "key=", "token=", "token=a.", "token:'", "token:'a", "secret=", "secret=a.b(", "secret:abcde ", "apikey='your' ", "SECRET=", "-BEGIN ", header, header + " a a a a a",
		strings.Repeat("a", 31) + "-", awsKeyID + " ", githubToken + `\n`, "secret=abc123 ",
		"use ", "use a ", "you you ", "skip a a a a a a a a a ", "not use ", "ｕ", "ｕ ", "ª ", "uя", "u\u200b", "\u00ad", "use\u00ad ", "use —————", "㎏ ", "ﷺª",
	} {
		inputs[piece] = func(size int) string { return textArgument(repeatTo(piece, size)) }
	}
	for name, settings := range map[string]string{
		"secrets":   `{"kinds":["private_key","token","jwt","url","label","encoded"]}`,
		"injection": `{"result":"mask"}`,
	} {
		p := standard(t, name, settings, nil)
		for piece, input := range inputs {
			perByte := func(size int) float64 {
				result := input(size)
				return float64(p.screened(t, result).Fuel) / float64(len(result))
			}
			if small, large := perByte(5_000), perByte(50_000); large > 1.2*small || large > 4*abi.FuelPerByte {
				t.Errorf("std/%s on a run of %q costs %.0f fuel a byte, and %.0f at ten times the size", name, piece, small, large)
			}
		}
	}
}

func TestScanningLargeInputs(t *testing.T) {
	code := honestTexts(t, 10_000_000)["code"]
	for _, s := range scanners {
		p := standard(t, s.name, `{"result":"mask"}`, nil)
		p.expect(t, writer, textArgument(code+" "+s.trigger), deny, "holds")
		if got := p.masked(t, code+" "+s.trigger); !strings.HasSuffix(got, s.mask) {
			t.Errorf("std/%s leaves the end of 10 MB as %q", s.name, got[len(got)-50:])
		}
		p.expect(t, writer, `{"a":[`+repeatTo(record, 10_000_000)+asJSON(s.trigger)+`]}`, deny, "holds")
		p.expect(t, writer, `{"a":[`+strings.Repeat(`"a",`, 1_000_000)+`0]}`, pass, "")
		p.expect(t, writer, `{"a":[`+strings.Repeat(`"a",`, 100_000)+asJSON(s.trigger)+`]}`, deny, "holds")
	}
	if got := standard(t, "secrets", `{}`, nil).masked(t, strings.Repeat(awsKeyID+"\n", 50_000)); got != strings.Repeat("[redacted]\n", 50_000) {
		t.Errorf("50,000 secrets are masked as %.100q", got)
	}
}
