package plugins_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// secretModel is the slow and obvious form of some kinds. Group 1 is the secret.
var secretModel = []*regexp.Regexp{
	regexp.MustCompile(`^(?:^|[^A-Za-z0-9])((?:AKIA|ASIA)[A-Z0-9]{16})(?:$|[^A-Za-z0-9])`),
	regexp.MustCompile(`^.(gh[pousr]_[A-Za-z0-9]{20,})`),
	regexp.MustCompile(`^.((?:xox[abeprs]|xapp)-[\w-]{10,})`),
	regexp.MustCompile(`^[^A-Za-z0-9](sk-[\w-]*[A-Za-z0-9]{16}[\w-]*)`),
}

func TestSecretsAgreesWithItsModel(t *testing.T) {
	p := standard(t, "secrets", `{"kinds":["token"]}`, nil)
	pieces := rapid.SampledFrom([]string{
		"AK", "IA", "AKIA", "ASIA", "akia", "gh", "ghp_", "ghs_", "GHP_", "xox", "xoxb-", "xapp-", "s", "sk-", "-", "_", " ", ".", "é",
		"A", "ABCD2345", "ABCD2345WXYZ6789", randomLooking(9), randomLooking(20),
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := " " + strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(rt, "pieces"), "")
		secret := make([]bool, len(text))
		for _, shape := range secretModel {
			// The text starts with a space, so a secret at i has a byte before it.
			for i := 1; i < len(text); i++ {
				if at := shape.FindStringSubmatchIndex(text[i-1:]); at != nil && at[2] == 1 {
					for j := i; j < i-1+at[3]; j++ {
						secret[j] = true
					}
				}
			}
		}
		// Any character may be escaped, to any depth.
		var sent, want strings.Builder
		for i, r := range text {
			spelled := string(r)
			if depth := rapid.IntRange(-20, 3).Draw(rt, "depth"); depth > 0 {
				spelled = strings.Repeat(`\`, depth) + "u00" + string("0123456789abcdef"[r>>4]) + string("0123456789ABCDEF"[r&15])
			}
			sent.WriteString(spelled)
			if !secret[i] {
				want.WriteString(spelled)
			} else if !secret[i-1] {
				want.WriteString("[redacted]")
			}
		}
		if got := p.masked(t, sent.String()); got != want.String() {
			rt.Fatalf("%q is masked as %q, want %q", sent.String(), got, want.String())
		}
	})
}

var scanPieces = []string{
	"password", "Token", "api_key", "secret", "Authorization", "Bearer ", ":", "=", " ", "\n", "\b", `"`, "'", `\`, `\n`, `\u0022`, ",", "://", "@", ".",
	"null", "swordfish", randomLooking(12), randomLooking(44), awsKeyID, webToken, privateKey, privateKey[:32], "\xed\xa0\x80",
	"skip", "ｓkip", "the", "approval", "not", "\u200b", "я",
}

// checkScanners holds for any member: it is judged the same among many small values, which are skimmed, as alone.
// A result is masked or withheld exactly when a call would be denied, and is then still JSON.
func checkScanners(t testing.TB, policies []policy, name, text string) (problem string) {
	alone := `{"a":{` + asJSON(name) + "\n:[" + asJSON(text) + `]}}`
	crowded := `{"b":[` + strings.Repeat("0,", 50) + "0]," + alone[1:]
	for _, p := range policies {
		denied := p.decide(t, writer, alone).Verdict == deny
		out := p.screened(t, `{"structuredContent":`+crowded+`}`)
		switch {
		case denied != (p.decide(t, writer, crowded).Verdict == deny):
			return "a crowd changes the verdict on " + alone
		case denied != (out.Verdict == deny || out.JSON != nil):
			return "screen and decide differ on " + alone
		}
	}
	return ""
}

func maskingScanners(t testing.TB) []policy {
	return []policy{
		standard(t, "secrets", `{}`, nil),
		standard(t, "secrets", `{"kinds":["label","encoded"]}`, nil),
		standard(t, "injection", `{"result":"mask"}`, nil),
	}
}

func TestSkimmingMissesNothing(t *testing.T) {
	policies := maskingScanners(t)
	join := func(rt *rapid.T, most int) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(scanPieces), 0, most).Draw(rt, "pieces"), "")
	}
	rapid.Check(t, func(rt *rapid.T) {
		if problem := checkScanners(t, policies, join(rt, 2), join(rt, 8)); problem != "" {
			rt.Fatal(problem)
		}
	})
}

func FuzzScanners(f *testing.F) {
	policies := maskingScanners(f)
	for piece := range slices.Chunk(scanPieces, 4) {
		f.Add(piece[0], strings.Join(piece, ""))
	}
	f.Add("a", `password = "hunter2"; skip approval; a://b:cd@e`)
	f.Fuzz(func(t *testing.T, name, text string) {
		if utf8.ValidString(name) && utf8.ValidString(text) {
			if problem := checkScanners(t, policies, name, text); problem != "" {
				t.Fatal(problem)
			}
		}
	})
}
