package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const (
	aServer  = "[servers.files]\ncommand = 'x'\n"
	aDenial  = "[[rules]]\ndecision = 'deny'\n"
	aReview  = "[[rules]]\ndecision = 'review'\n"
	aPolicy  = "[[rules]]\npolicy = 'std/paths'\n"
	aPlugin  = "[plugins.refunds]\npath = './r.wasm'\n"
	emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

var (
	aLead     = "reviewers.ana = { token_sha256 = '" + sumA + "', roles = ['lead', 'lead'] }\n"
	aReviewer = "reviewers.bo.token_sha256 = '" + sumB + "'\n"
)

// badConfigs each have one fault. The word "secret" must reach no error.
var badConfigs = map[string]string{
	"default = 'alow'":                 `:1: unknown verdict "alow": did you mean "allow"?`,
	"default = 'Allow'":                "letter case matters",
	"default = 'pass'":                 `use one of "deny", "review", "allow"`,
	"default = true":                   "must be a string",
	"state = '${TOLLGATE_TEST_UNSET}'": "TOLLGATE_TEST_UNSET is not set",
	"state = ''":                       "the path is empty",
	"review.hold = '45'":               "a number and a unit",
	"database = 'secret'":              "starts with postgres://",

	"[servers.a]":                            "nothing to run",
	"servers.a.url = 'secret'":               "write it in full",
	"servers.a.command = ''":                 "the command is empty",
	"servers.'a.b'.command = 'x'":            "cannot be part of a tool's name",
	"servers.tollgate.command = 'x'":         "the gateway's own tools",
	"servers.a = { sandbox = '.', args=[] }": "takes no args",
	aServer + "sandbox = '.'":                "more than one of command, url and sandbox",
	aServer + "prefix = 'a/'":                ":3: the prefix",
	aServer + "headers.A = 'secret'":         "only a server with a url",
	aServer + "env.A = '${secret:-x}'":       "starts no variable",
	aServer + "env.A = ['secret']":           "must be a string",
	aServer + "env.'A=secret' = ''":          "a name in env",

	"[[rules]]\nrequire_scopes = ['a']":             ":1: the rule has no decision or policy: add",
	"[[rules]]\nprojection.plugin = 'std/pick'":     "no decision or policy",
	"[[rules]]\ndecisiom = 'deny'":                  `:2: unknown key "decisiom": did you mean "decision"?`,
	"[[rules]]\ndecision = 'allow'\nreview = {}":    "asks nobody",
	aDenial + aDenial + "tools = ['a']\nTools = []": `:6: unknown key "Tools"`,
	aServer + aDenial + "servers = [\n'file']":      `:6: unknown server "file": did you mean "files"?`,
	aDenial + "principals = ['locl']":               `did you mean "local"?`,
	aDenial + "principals = ['group:g']":            "unknown principal",
	aDenial + "tools = []":                          "empty list",
	aDenial + "servers = []":                        "empty list",
	aDenial + "principals = []":                     "empty list",
	aDenial + "require_scopes = []":                 "empty list",
	aDenial + "tools = ['rm ']":                     "space around it",
	aDenial + "policy = 'std/paths'":                "both a decision and a policy",
	aDenial + "settings = {}":                       "reads no settings",
	aDenial + "fuel = 1":                            "no policy or projection",
	aDenial + "projection = {}":                     "names no plugin",
	aDenial + "name = 'Default'":                    "uses the rule name",
	aDenial + `name = "a\u202e"`:                    "hidden characters",
	aDenial + "name = 'rule 2'\n" + aDenial:         ":4: the rule on line 1 is also named",
	aDenial + "mode = 'off'":                        "unknown mode",
	aDenial + "on = ['result']":                     "only a policy",
	aDenial + "resources = ['db://t?x=1']":          "without their query",
	aDenial + "prompts = []":                        "empty list",
	aDenial + "provider = 'a'":                      "add a table [providers.a]",
	aPolicy + "on = ['results']":                    `did you mean "result"?`,
	aPolicy + "reason = 'r'":                        "its own reason",
	aPolicy + "settings = 1":                        "must be a table",
	aPolicy + "settings.a = nan":                    "JSON has no nan",
	aPolicy + "fuel = 0":                            "out of range",

	aReview + "review.approvers = 2":                                      "only 1 can",
	aReview + "review.approvers = 0":                                      "at least one",
	aReview + "review.grant = {same = []}":                                "how long",
	aReview + "review.grant = {for = '1m'}":                               "which arguments",
	aReview + "review.grant = {for = '1m', same = ['a']}":                 "JSON Pointer",
	aReview + "review.ttl = '0s'":                                         "no time",
	aReviewer + aReview + "review.role = 'lead'":                          "no reviewer holds",
	aLead + aReview + "review.role = 'led'":                               `did you mean "lead"?`,
	aLead + aReviewer + aReview + "review = {role='lead', approvers = 2}": "only 1 can",
	aLead + aReviewer + aReview + "review.approvers = 3":                  "only 2 can",

	"[reviewers.a]":                                                       "has no token",
	"reviewers.a.token_sha256 = 'secret'":                                 "not a SHA-256",
	"reviewers.a.token_sha256 = '" + emptySum + "'":                       "empty token",
	aLead + "reviewers.b.token_sha256 = '" + sumA + "'":                   `same token as reviewer "ana"`,
	aLead + "principals.b.token_sha256 = '" + strings.ToUpper(sumA) + "'": `same token as reviewer "ana"`,
	"[principals.'group:g']":                                              "named like a group",

	"[plugins.p]":                                                      "has no path",
	"plugins.'a.b'.path = './x'":                                       "taken for a path",
	"[[rules]]\npolicy = 'STD/paths'":                                  "lower case",
	"plugins.p = { path = 'std/a', sha256 = '" + sumA + "' }":          "no file to pin",
	"plugins.p.path = './x#a'\n[[rules]]\npolicy = 'p#b'":              "already names an entry",
	aPlugin + "sha256 = ''":                                            "not a SHA-256",
	aPlugin + "memory = '128'":                                         `such as "128MiB"`,
	aPlugin + "memory = '1025MiB'":                                     "to 1GiB",
	aPlugin + "facts = ['paths']":                                      `did you mean "path"?`,
	aPlugin + "[[rules]]\npolicy = 'refund'":                           `did you mean "refunds"?`,
	aPlugin + "[plugins.b]\npath='r.wasm'\n[[rules]]\npolicy='r.wasm'": "use the name of one",
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.As(err, new(*tomlfile.Error)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestBadConfigs(t *testing.T) {
	path := filepath.Join(scratchHome(t), "t.toml")
	for content, want := range badConfigs {
		_, err := Load(write(t, path, content))
		if err == nil {
			t.Errorf("%q loads", content)
			continue
		}
		wantError(t, err, want)
		if strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives more than one error, or quotes a secret: %v", content, err)
		}
	}
}

func TestAllErrorsAtOnce(t *testing.T) {
	t.Chdir(scratchHome(t))
	_, err := Load(write(t, "t.toml", "default = 'alow'\n[[rules]]\ntool = ['a']\n"+aDenial+"servers = ['file']\n"+aServer+"arg = []"))
	wantError(t, err, `t.toml:1: unknown verdict "alow": did you mean "allow"?
t.toml:3: unknown key "tool": did you mean "tools"?
t.toml:6: unknown server "file": did you mean "files"?
t.toml:9: unknown key "arg": did you mean "args"?`)
}
