package govern_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/signing"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

func TestAStoredRuleOverridesTheDefaultOnlyWhereTheFileSays(t *testing.T) {
	s := newSite(t, "stored.open = [{ servers = ['up'], tools = ['open_*'], except = ['open_not'] }]\n"+
		rule("name = 'no'; tools = ['open_denied']; decision = 'deny'")+rule("name = 'ask'; tools = ['open_held']; decision = 'review'")+
		rule("name = 'yes'; tools = ['free']; decision = 'allow'"))
	s.enact("all", allow)
	for tool, want := range map[string]string{
		"open_a": "allow all@1", "closed": "deny default", "open_not": "deny default", "open_denied": "deny no", "open_held": "review ask", "free": "allow yes",
	} {
		s.judges(tool, "", want)
	}
	s.enact("held", rule("decision = 'review'"))
	s.judges("closed", "", "deny default")
	s.judges("free", "", "review held@1")
}

// anyRule draws a rule with a fixed decision, which may give or wait for tokens.
var anyRule = rapid.Custom(func(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
	token := pick("['x']", "['y']")
	vote := pick("decision = 'allow'", "decision = 'deny'", "decision = 'review'", "decision = 'review'; review = { self = true }", "decision = 'pass'")
	more := pick("", "", "; triggers = "+token, "; tokens = "+token, "; tokens = "+token+"; lasts = '1h'", "; mode = 'monitor'")
	if vote == "decision = 'pass'" && !strings.Contains(more, "tokens") {
		more = "; tokens = " + token
	}
	if vote == "decision = 'deny'" && strings.Contains(more, "lasts") {
		more = ""
	}
	return rule(vote + more + pick("", "; tools = ['open']", "; tools = ['closed']"))
})

func TestNoStoredRuleLoosensAFileRule(t *testing.T) {
	s := newSite(t, "")
	rapid.Check(t, func(r *rapid.T) {
		s.configure(fmt.Sprintf("default = %q\nstored.open = [{ tools = ['open'] }]\n%s",
			rapid.SampledFrom([]string{"deny", "review", "allow"}).Draw(r, "default"), strings.Join(rapid.SliceOfN(anyRule, 0, 4).Draw(r, "file"), "")))
		p, err := s.Config.ReadPolicy(config.Source{Name: "p@1", Text: strings.Join(rapid.SliceOfN(anyRule, 1, 4).Draw(r, "stored"), "")})
		check(t, err)
		var sets [2]*policy.Set
		for i, cfg := range []*config.Config{s.Config, s.Config.WithRules(s.Config.Rules, p.Rules)} {
			sets[i], err = loader.Modules{}.Rules(t.Context(), cfg, protect.New(), nil)
			check(t, err)
		}
		var marks []string // of the calls so far, under the stored rules
		for _, tool := range rapid.SliceOfN(rapid.SampledFrom([]string{"open", "closed"}), 1, 3).Draw(r, "calls") {
			c := &call.Call{Target: call.NewTool("up", call.Digest{}, tool, jsontree.MustParse("{}")), Caller: local}
			own := slices.DeleteFunc(slices.Clone(marks), func(m string) bool { return strings.HasPrefix(m, call.StoredToken) })
			alone, joined := sets[0].Plan(c.Target), sets[1].Plan(c.Target)
			before := alone.Judge(t.Context(), &call.Question{Call: c, Past: call.Past{Marks: own}})
			after := joined.Judge(t.Context(), &call.Question{Call: c, Past: call.Past{Marks: marks}})
			binds := func(rule string) bool { return tool == "closed" || rule != policy.DefaultRule }
			if after.Verdict > before.Verdict && binds(before.Rule) || tool == "closed" && alone.Hidden(local) && !joined.Hidden(local) {
				r.Fatalf("%s went from %s by %q to %s by %q, or came out of hiding", tool, before.Verdict, before.Rule, after.Verdict, after.Rule)
			}
			for _, d := range before.Demands {
				if after.Verdict != call.Deny && binds(d.Rule) && !slices.ContainsFunc(after.Demands, func(kept call.Demand) bool { return kept.Rule == d.Rule }) {
					r.Fatalf("%s lost the demand of %q", tool, d.Rule)
				}
			}
			for _, m := range after.Marks {
				if marks = append(marks, m.Token); strings.HasPrefix(m.Rule, "p@1") != strings.HasPrefix(m.Token, call.StoredToken) {
					r.Fatalf("rule %q gave the mark %q", m.Rule, m.Token)
				}
			}
		}
	})
}

func TestStoredTokensTriggerOnlyStoredRules(t *testing.T) {
	s := newSite(t, rule("name = 'base'; tools = ['a']; decision = 'allow'")+rule("name = 'vetted'; triggers = ['ok']; decision = 'allow'"))
	s.enact("tags", rule("decision = 'pass'; tokens = ['ok']"))
	s.judges("b", "", "deny default")
	s.enact("waits", rule("triggers = ['ok']; decision = 'review'"))
	e := s.evaluate("a", "")
	equal(t, "a stored rule that waits for it", fmt.Sprint(ruling(e), e.Tokens, e.Uncovered), "review waits@1[ok] []")
}

func TestBrokenAndOverreachingProposalsAreRefused(t *testing.T) {
	t.Setenv("SECRET", "hush")
	s, module := newSite(t, "[plugins.own]\npath = 'guests.wasm'\nfacts = ['path']"), guests(t)
	match := func(value string) string {
		return rule("policy = 'std/match'; settings = { cases = [{ when = { argument = '/a', equals = '" + value + "' }, verdict = 'allow' }] }")
	}
	for text, cause := range map[string]string{
		"":                              "has 0 rules",
		"[[rules]\n":                    "p@1:1:",
		"\x00":                          "binary",
		rule("decisio = 'deny'"):        `p@1:2: unknown key "decisio": did you mean "decision"`,
		rule("tools = ['a']"):           "no decision or policy",
		deny + "servers = ['upp']":      `did you mean "up"`,
		deny + "principals = ['x']":     "unknown principal",
		deny + "review.role = 'boss'":   "unknown reviewer role",
		"severity = 'grave'\n" + deny:   "unknown severity",
		strings.Repeat(deny, 201):       "from 1 to 200",
		strings.Repeat("#", 64<<10+1):   "64 KiB",
		"active_from = 5\n" + deny:      "not a time",
		rule("policy = 'std/nothing'"):  "there is no",
		rule("policy = 'std/match'"):    "cases",
		rule("policy = './other.wasm'"): "did not come with",

		"expires_at = 2999-01-01T00:00:00\n" + deny:                                      "offset",
		"expires_at = 2001-01-01T00:00:00Z\n" + deny:                                     "expired already",
		"active_from = 2999-01-02T00:00:00Z\nexpires_at = 2999-01-01T00:00:00Z\n" + deny: "before it began",

		"default = 'allow'\n" + deny:                "unknown key",
		deny + "[servers.x]\ncommand = 'sh'":        "unknown key",
		deny + "[plugins.x]\nfacts = ['path']":      "unknown key",
		deny + "[stored]\nopen = [{ tools = '*' }]": "unknown key",
		deny + "facts = ['path']":                   "unknown key",
		deny + "projection.plugin = 'std/pick'":     "projection or a provider",
		allow + "provider = 'x'":                    "projection or a provider",
		deny + "tokens = ['stored:x']":              "leave it out",
		match("${SECRET}"):                          "cannot read the gateway's variables",
		match("${UNSET}"):                           "cannot read the gateway's variables",
		match("~/x"):                                "home folder",
		rule("policy = 'own'"):                      "cannot use the gateway's files",
		rule("policy = '../guests.wasm'"):           "cannot use the gateway's files",
		rule("policy = '/srv/guests.wasm'"):         "cannot use the gateway's files",
		rule("policy = '${SECRET}.wasm'"):           "cannot use the gateway's files",

		rule("policy = 'std/paths'; settings = { arguments = ['/p'], roots = ['/srv'] }"): "cannot grant itself",
	} {
		_, err := s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: text})
		if fails(t, stored.ErrInvalid, cause)(nil, err); err != nil && strings.Contains(err.Error(), "hush") {
			t.Errorf("the refusal quotes a variable: %v", err)
		}
	}
	uses := rule("policy = './guests.wasm#prefix'; settings.root = '/'")
	for cause, modules := range map[string][]config.Module{
		"does not load": {{Name: module.Name, Binary: module.Binary[:100]}},
		"16 MiB":        {{Name: module.Name, Binary: make([]byte, 16<<20+1)}},
		"at most 8":     make([]config.Module, 9),
		"two modules":   {module, module},
		"no rule uses":  {module, {Name: "../x"}},
		".sig file":     {{Name: module.Name, Binary: module.Binary, Signatures: "\x00"}},
	} {
		fails(t, stored.ErrInvalid, cause)(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: uses, Modules: modules}))
	}
	fails(t, stored.ErrInvalid, "more than 8 rules")(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: strings.Repeat(uses, 9), Modules: []config.Module{module}}))
	equal(t, "what was stored", s.states(s.List(govern.Filter{Status: "all"})), "")
}

func TestOnlySoManyProposalsWait(t *testing.T) {
	s := newSite(t, "")
	for i := range 100 {
		s.propose(fmt.Sprint("p", i), deny)
	}
	fails(t, stored.ErrConflict, "too many")(s.Propose(t.Context(), agent, govern.Draft{Path: "more", Text: deny}))
	s.must(s.Propose(t.Context(), govern.Actor{Reviewer: bo}, govern.Draft{Path: "more", Text: deny}))
}

func TestOnlyTheFileGrantsFactsAndOnlyToStandardPolicies(t *testing.T) {
	s := newSite(t, openAll+"stored.facts = ['path']")
	root := t.TempDir()
	s.enact("std", rule(fmt.Sprintf("tools = ['read']; policy = 'std/paths'; settings = { arguments = ['/p'], roots = ['%s'], match = 'allow' }", root)))
	s.judges("read", fmt.Sprintf(`{"p":%q}`, root+"/a"), "allow std@1")
	const asks = "\x00asm\x01\x00\x00\x00" + // its decide calls ask("path", "/"), and allows
		"\x01\x0d\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x01\x7f" + "\x02\x13\x01\x0btollgate_v1\x03ask\x00\x00" + "\x03\x02\x01\x01" + "\x05\x03\x01\x00\x01" +
		"\x07\x13\x02\x06memory\x02\x00\x06decide\x00\x01" + "\x0a\x11\x01\x0f\x00\x41\x00\x41\x04\x41\x04\x41\x01\x10\x00\x1a\x41\x02\x0b" +
		"\x0b\x0b\x01\x00\x41\x00\x0b\x05path/"
	s.enact("own", rule("tools = ['ask']; policy = 'asks.wasm'"), config.Module{Name: "asks.wasm", Binary: []byte(asks)})
	if e := s.evaluate("ask", ""); e.Verdict != call.Deny || !strings.Contains(e.Reason, "not granted") {
		t.Errorf("a stored module asked for a fact: %+v", e)
	}
}

func TestModulesAreKeptAndNeedTheSignaturesThatTheConfigAsks(t *testing.T) {
	module, text := guests(t), rule("policy = './guests.wasm#prefix'; settings.root = '/srv/'")
	signedBy := func(name string) (signed config.Module, public string) {
		private, public, err := note.GenerateKey(rand.Reader, name)
		check(t, err)
		signatures, err := signing.Sign(sha256.Sum256(module.Binary), private, nil)
		check(t, err)
		return config.Module{Name: module.Name, Binary: module.Binary, Signatures: string(signatures)}, public
	}
	signed, trusted := signedBy("ours")
	foreign, other := signedBy("theirs")
	s := newSite(t, fmt.Sprintf("trusted_keys = [%q]\n", trusted)+openAll)
	fails(t, stored.ErrInvalid, "no signature")(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: text, Modules: []config.Module{module}}))
	fails(t, stored.ErrInvalid, "not in `trusted_keys`")(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: text, Modules: []config.Module{foreign}}))
	s.enact("p", text, signed)
	s.judges("read", `{"path":"/srv/a"}`, "allow p@1")

	next := s.supersede("p", strings.Replace(text, "/srv/", "/tmp/", 1)) // with the module of the version before
	s.configure(fmt.Sprintf("trusted_keys = [%q]\n", other) + openAll)
	fails(t, stored.ErrInvalid, "not in `trusted_keys`")(s.ratify(ana, next))
	s.configure(fmt.Sprintf("trusted_keys = [%q]\n", trusted) + openAll)
	s.must(s.ratify(ana, next))
	s.judges("read", `{"path":"/tmp/a"}`, "allow p@2")
}

func TestAStoredRuleDoesNotKeepANameInTheConfig(t *testing.T) {
	s := newSite(t, "default = 'allow'\n[principals.ci]\n[servers.old]\ncommand = 'none'")
	s.enact("p", deny+"principals = ['ci']\n"+deny+"servers = ['old']\n")
	s.configure("default = 'allow'")
	s.judges("pay", "", "allow default")
}
