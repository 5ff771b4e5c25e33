package govern_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/internal/expect"
	"github.com/tollgate-mcp/tollgate/internal/testpasskey"
	"github.com/tollgate-mcp/tollgate/plugins"
)

var (
	agent = govern.Caller(local)
	local = call.NewCaller(call.LocalPrincipal, nil, nil, "")
	ana   = review.Reviewer{Name: "ana", Roles: []string{"lead"}}
	bo    = review.Reviewer{Name: "bo"}
	cy    = review.Reviewer{Name: "cy", Roles: []string{"lead"}}

	// engine keeps the standard module loaded, as a gateway's does.
	engine = sync.OnceValues(func() (*wasm.Engine, error) {
		e, err := wasm.NewEngine("")
		if err == nil {
			_, err = e.Load(context.Background(), plugins.Standard, 0)
		}
		return e, err
	})
)

const openAll = "stored.open = [{ tools = ['*'] }]\n"

var devices = map[string]testpasskey.Authenticator{
	"ana": testpasskey.New("localhost", ""), "bo": testpasskey.New("localhost", ""), "cy": testpasskey.New("localhost", ""),
}

// A site is a config with the server "up" and three reviewers, and its store.
type site struct {
	govern.Desk
	t   testing.TB
	dir string
}

func newSite(t testing.TB, text string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.configure(text)
	var err error
	s.Engine, err = engine()
	check(t, err)
	s.Ledger, err = ledger.Create(t.Context(), s.Config.Storage)
	check(t, err)
	t.Cleanup(func() { check(t, s.Ledger.Close()) })
	return s
}

func (s *site) configure(text string) {
	s.t.Helper()
	text = "state = 'state'\n" + text + "\n[servers.up]\ncommand = 'none'\n"
	for _, who := range []review.Reviewer{ana, bo, cy} {
		text += fmt.Sprintf("[reviewers.%s]\ntoken_sha256 = '%x'\nroles = %s\n", who.Name, sha256.Sum256([]byte(who.Name)), call.Marshal(who.Roles))
		text += fmt.Sprintf("passkeys = [%q]\n", devices[who.Name].Line())
	}
	path := filepath.Join(s.dir, "tollgate.toml")
	check(s.t, os.WriteFile(path, []byte(text), 0o600))
	var err error
	s.Config, err = config.Load(path)
	check(s.t, err)
}

// rule returns the text of one rule, whose lines are parted by semicolons.
func rule(lines string) string { return "[[rules]]\n" + strings.ReplaceAll(lines, "; ", "\n") + "\n" }

var allow, deny = rule("decision = 'allow'"), rule("decision = 'deny'")

func (s *site) must(v govern.Shown, err error) govern.Shown {
	s.t.Helper()
	check(s.t, err)
	return v
}

func (s *site) propose(path, text string, modules ...config.Module) govern.Shown {
	s.t.Helper()
	return s.must(s.Propose(s.t.Context(), agent, govern.Draft{Path: path, Text: text, Modules: modules}))
}

func (s *site) supersede(path, text string) govern.Shown {
	s.t.Helper()
	return s.must(s.Supersede(s.t.Context(), agent, govern.Draft{Path: path, Text: text}))
}

func (s *site) ratify(who review.Reviewer, v govern.Shown) (govern.Shown, error) {
	return s.Ratify(s.t.Context(), who, govern.Decision{Policy: v.Name, Digest: v.Digest, Reason: "agreed"})
}

func (s *site) enact(path, text string, modules ...config.Module) {
	s.t.Helper()
	s.must(s.ratify(ana, s.propose(path, text, modules...)))
}

func (s *site) evaluate(tool, arguments string, tokens ...string) govern.Evaluation {
	s.t.Helper()
	e, err := s.Evaluate(s.t.Context(), local, govern.Question{Tool: tool, Arguments: jsontext.Value(arguments), Tokens: tokens})
	check(s.t, err)
	return e
}

// judges expects a verdict, followed by the policy that gave it or else the rule.
func (s *site) judges(tool, arguments, want string) {
	s.t.Helper()
	equal(s.t, tool+" "+arguments, ruling(s.evaluate(tool, arguments)), want)
}

func ruling(e govern.Evaluation) string {
	if e.Policy == "" {
		return fmt.Sprint(e.Verdict, " ", e.Rule)
	}
	return fmt.Sprint(e.Verdict, " ", e.Policy)
}

func (s *site) states(versions []stored.Version, err error) string {
	s.t.Helper()
	check(s.t, err)
	var all []string
	for _, v := range versions {
		all = append(all, v.Name+" "+string(v.State))
	}
	return strings.Join(all, ", ")
}

// sql edits the database behind the ledger's back.
func (s *site) sql(statement string) {
	s.t.Helper()
	db, err := sqlite3.Open(filepath.Join(s.dir, "state", "tollgate.db"))
	check(s.t, err)
	check(s.t, errors.Join(db.Exec(statement), db.Close()))
}

func guests(t *testing.T) config.Module {
	binary, err := os.ReadFile("../wasm/testdata/guests.wasm")
	check(t, err)
	return config.Module{Name: "guests.wasm", Binary: binary}
}

var check = expect.NoError

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// fails returns a check of an operation's results: that it was refused for this cause, in these words.
func fails(t *testing.T, cause error, words string) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, cause) || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q with %q, got: %v", cause, words, err)
		}
	}
}
