package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testpasskey"
)

func TestRecipientErrors(t *testing.T) {
	for entry, want := range map[string]string{
		"":                                      "goes nowhere",
		"to = 'slak'":                           "slack",
		"to = 'slack'":                          "needs a url",
		"to = 'desktop', url = 'hidden'":        "no use for a url",
		"to = 'slack', url = 'http://hidden.a'": `must start with "https://"`,
		"to = 'webhook', url = 'https://hidden.a'":                      "needs a secret",
		"to = 'webhook', url = 'https://hidden.a', secret = 'hiddenAA'": "24 or more bytes",
	} {
		_, err := loadIn(t.TempDir(), "notify = [{"+entry+"}]")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestPasskeyErrorsAndProblems(t *testing.T) {
	key, elsewhere := testpasskey.New("localhost", "").Line(), testpasskey.New("a.test", "").Line()
	ana, bo := fmt.Sprintf("\n[reviewers.ana]\ntoken_sha256 = %q\nroles = ['lead']\n", sumA), fmt.Sprintf("\n[reviewers.bo]\ntoken_sha256 = %q\n", sumB)
	holds := func(line string) string { return "passkeys = ['" + line + "']\n" }
	rule := func(terms string) string {
		return "servers.s.command = 's'\nrules = [{ decision = 'review', review = { passkey = true" + terms + " } }]\n"
	}
	for text, want := range map[string]string{
		ana + holds("localhost AAAA AAAA"):                  "error: not a public key",
		ana + holds(key) + bo + holds(key):                  "error: listed twice",
		"review.owner_" + holds(key) + ana:                  "error: has no owner",
		rule(""):                                            "problem: 0 of 1",
		rule("") + "review.owner_" + holds(key):             "fine: ",
		rule("") + ana + holds(elsewhere):                   "problem: 0 of 1",
		rule(", role = 'lead'") + ana + bo + holds(key):     "problem: 0 of 1",
		rule(", role = 'lead'") + ana + holds(key) + bo:     "fine: ",
		rule(", approvers = 2") + ana + holds(key) + bo:     "problem: 1 of 2",
		"notify = [{ to = 'slack', url = '${NO_SUCH_1}' }]": "problem: NO_SUCH_1 is not set",
	} {
		got := "fine"
		c, err := loadIn(t.TempDir(), text)
		if err != nil {
			got = "error"
		} else if problems := c.Lint(); len(problems) > 0 {
			got, err = "problem", problems.Err()
		}
		if kind, words, _ := strings.Cut(want, ": "); got != kind || !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("%s\ngot %s: %v\nwant %s", text, got, err, want)
		}
	}
}
