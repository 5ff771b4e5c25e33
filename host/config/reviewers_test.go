package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
)

func TestReviewersFromAnIssuer(t *testing.T) {
	const (
		callsOnly = "[oidc]\nissuer = 'https://login.example.com'\naudience = 'calls'\n"
		issuer    = callsOnly + "reviewer_audience = 'reviews'\n"
		leads     = "[roles]\nlead = { groups = ['leads'] }\n"
		ana       = "[reviewers.ana]\nsubject = 'a'\nroles = ['lead']\n"
		three     = "[[rules]]\ndecision = 'review'\nreview = { role = 'lead', approvers = 3 }\n"
	)
	for text, want := range map[string]string{
		issuer + leads + three: "",
		issuer + ana:           "",
		issuer + ana + three:   "only 1 can approve",
		issuer + leads + strings.Replace(three, "lead", "leed", 1): `"lead"`,
		callsOnly + "reviewer_audience = 'calls'":                  "the same as audience",
		callsOnly + leads:       "add reviewer_audience",
		callsOnly + ana:         "has no token",
		issuer + "[roles.lead]": "names no groups",
		issuer + ana + "[reviewers.bo]\nsubject = 'a'": "the same subject",
		issuer + "[reviewers.bo]\nsubject = 'oidc:a'":  "leave out",
		issuer + "[reviewers.bo]\nsubject = ''":        "blank",
		issuer + "[reviewers.'oidc:a']\nsubject = 'b'": "rename it",
	} {
		path := filepath.Join(t.TempDir(), "tollgate.toml")
		if err := os.WriteFile(path, []byte("state = './state'\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\nwant %q, got %v", text, want, err)
		}
	}
}
