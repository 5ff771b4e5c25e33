package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"pgregory.net/rapid"
)

var sumA, sumB = strings.Repeat("a", 64), strings.Repeat("b", 64)

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// scratchHome gives the test a home folder of its own, and returns it.
func scratchHome(t testing.TB) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "AppData", "LocalAppData"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TOLLGATE_CONFIG"} {
		t.Setenv(name, "")
	}
	return home
}

func load(t *testing.T, dir, content string) *Config {
	t.Helper()
	c, err := Load(write(t, filepath.Join(dir, "t.toml"), content))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func TestLoad(t *testing.T) {
	home := scratchHome(t)
	t.Setenv("FILES_TOKEN", "secret")
	c, err := Load("testdata/full.toml")
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	equal(t, "top level", []any{c.Default, c.State, c.Hold}, []any{call.Review, filepath.Join(dir, "state"), 20 * time.Second})
	files, box := c.Servers[0], c.Servers[1]
	equal(t, "files", []any{files.Command, files.Dir, files.Env["TOKEN"], files.Prefix, files.Err}, []any{"npx", dir, "secret", "files_", nil})
	equal(t, "sandbox", box.Sandbox, filepath.Join(home, "box"))

	paths, moves, refunds := c.Rules[0], c.Rules[1], c.Rules[2]
	equal(t, "settings", string(paths.Policy.Settings), `{"arguments":["/path","/paths/*"],"match":"allow","roots":["/srv/project"]}`)
	equal(t, "standard policy", []any{paths.Policy.Standard, paths.Policy.Entry, paths.OnCall, paths.OnResult}, []any{true, "paths", true, false})
	equal(t, "moves", []any{moves.Decision, moves.Review, moves.Projection.Entry}, []any{call.Review, Review{Role: "lead", Approvers: 1, TTL: 15 * time.Minute}, "pick"})
	equal(t, "refunds", []any{refunds.Name, refunds.Monitor, refunds.OnCall, refunds.OnResult}, []any{"rule 3", true, false, true})
	equal(t, "plugin", *refunds.Policy, PluginUse{
		Name: "refunds#small", At: Position{File: "testdata/full.toml", Line: 31}, SettingsAt: Position{File: "testdata/full.toml", Line: 32},
		Path: filepath.Join(dir, "refunds.wasm"), Entry: "small", Settings: []byte(`{"limit":500.00}`),
		Fuel: 50_000_000, Memory: 128 << 20, Facts: []string{"path"},
	})
	equal(t, "reviewers", c.Reviewers, []Reviewer{{Name: "ana", TokenSHA256: sumA, Roles: []string{"lead"}}})
	equal(t, "principals", c.Principals, map[string]Principal{"ci": {[]string{"notes:read"}, []string{"bots"}, sumB}})
}

func TestDefaults(t *testing.T) {
	home := scratchHome(t)
	c := load(t, home, "")
	equal(t, "defaults", []any{c.Default, c.Hold, filepath.Dir(c.State)}, []any{call.Deny, 45 * time.Second, filepath.Join(home, ".local", "state", "tollgate")})
	equal(t, "name", load(t, home, aDenial+`name = "👨\u200d🎨"`).Rules[0].Name, "👨\u200d🎨")
	equal(t, "hold", load(t, home, "review.hold = 0").Hold, 0)
	if load(t, t.TempDir(), "").State == c.State {
		t.Error("two configs share a state folder")
	}
	if link := filepath.Join(t.TempDir(), "link"); os.Symlink(home, link) == nil {
		equal(t, "state through a link", load(t, link, "").State, c.State)
	}
	t.Setenv("HOME", "")
	t.Setenv("LocalAppData", "")
	equal(t, "cache with no home", load(t, home, "state = 's'").Cache, filepath.Join(home, "s", "cache"))
}

func TestFind(t *testing.T) {
	scratchHome(t)
	t.Chdir(filepath.Dir(write(t, filepath.Join(t.TempDir(), "tollgate.toml"), "")))
	if path, err := Find(""); !errors.As(err, new(*tomlfile.Error)) {
		t.Errorf("found %q, %v", path, err)
	}
	find := func(flag string) string { path, _ := Find(flag); return path }
	dir, _ := os.UserConfigDir()
	own := write(t, filepath.Join(dir, "tollgate", "tollgate.toml"), "")
	equal(t, "config", find(""), own)
	t.Setenv("TOLLGATE_CONFIG", "env")
	equal(t, "configs", []string{find(""), find("flag")}, []string{"env", "flag"})
}

func TestPrefix(t *testing.T) {
	home := scratchHome(t)
	for line, want := range map[string]string{
		"": "", "prefix = 'fs'": "fs_", "prefix = 'fs-'": "fs-", "prefix = 'fs_'": "fs_",
		"[servers.b]\ncommand = 'b'": "a_", "prefix = ''\n[servers.b]\ncommand = 'b'": "",
	} {
		equal(t, line, load(t, home, "[servers.a]\ncommand = 'a'\n"+line).Servers[0].Prefix, want)
	}
}

func TestExpansion(t *testing.T) {
	home := scratchHome(t)
	t.Setenv("V", "~/${V}")
	t.Setenv("EMPTY", "")
	c := load(t, home, `
[servers.a]
command = "bin/a"
args = ["${V}", "$${V}", "$V $$", "~", "~a", "./x"]
env = { E = "${EMPTY}" }
[servers.b]
sandbox = "${EMPTY}/"
[[rules]]
policy = "./a#b.wasm"
settings = { "${V}" = ["~", "${V}"] }
[[rules]]
policy = "std/paths"
settings = { roots = ["~/a"] }
[[rules]]
policy = "p"
[plugins.p]
path = "${TOLLGATE_TEST_UNSET}/p.wasm"
[[rules]]
policy = "./p.wasm"`)
	equal(t, "command", c.Servers[0].Command, filepath.Join(home, "bin", "a"))
	equal(t, "args", c.Servers[0].Args, []string{"~/${V}", "${V}", "$V $$", home, "~a", "./x"})
	equal(t, "path", c.Rules[0].Policy.Path, filepath.Join(home, "a#b.wasm"))
	equal(t, "settings", string(c.Rules[0].Policy.Settings), `{"${V}":["~","~/${V}"]}`)
	equal(t, "standard settings", string(c.Rules[1].Policy.Settings), `{"roots":["`+strings.ReplaceAll(home, `\`, `\\`)+`/a"]}`)
	equal(t, "errors", errors.Join(c.Servers[0].Err, c.Rules[0].Err, c.Rules[1].Err), nil)
	wantError(t, c.Servers[1].Err, ":7: the variable EMPTY is empty")
	wantError(t, c.Rules[2].Err, ":17: the variable TOLLGATE_TEST_UNSET is not set")
	wantError(t, c.Rules[3].Err, "TOLLGATE_TEST_UNSET is not set") // it may be the same file, and pinned
}

func TestEnviron(t *testing.T) {
	t.Setenv("TOLLGATE_REVIEWER_TOKEN", "secret")
	t.Setenv("https_proxy", "proxy")
	t.Setenv("TZ", "inherited")
	environ := (&Server{Env: map[string]string{"TZ": "own"}}).Environ()
	for entry, want := range map[string]bool{"https_proxy=proxy": true, "TZ=own": true, "TZ=inherited": false, "TOLLGATE_REVIEWER_TOKEN=secret": false} {
		equal(t, entry, slices.Contains(environ, entry), want)
	}
}

func TestNoSpellingDodgesAPin(t *testing.T) {
	home := scratchHome(t)
	if err := os.Link(write(t, filepath.Join(home, "p.wasm"), ""), filepath.Join(home, "link.wasm")); err != nil {
		t.Fatal(err)
	}
	const tables = "plugins.p = { path = './p.wasm', fuel = 7, sha256 = '%s' }\nplugins.s = { path = 'std/paths', fuel = 9 }\n"
	c := load(t, home, strings.Replace(tables, "%s", sumA, 1)+"[[rules]]\npolicy = 'p'\nfuel = 8")
	equal(t, "the rule's fuel", c.Rules[0].Policy.Fuel, 8)
	for name, want := range map[string][]any{
		"p": {sumA, uint64(7)}, "p.wasm": {sumA, uint64(7)}, "~/x/../p.wasm#e": {sumA, uint64(7)}, "./link.wasm": {sumA, uint64(7)},
		"./other.wasm": {"", uint64(0)}, "std/paths": {"", uint64(9)}, "std/pick": {"", uint64(0)},
	} {
		use, err := c.ParsePluginUse(name, home, Position{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, []any{use.SHA256, use.Fuel}, want)
	}
	_, err := ParsePluginUse("p", home, Position{}, nil)
	wantError(t, err, `unknown plugin "p": write "std/p" for a standard policy, or "./p.wasm" for a file`)
}

func TestEntryNames(t *testing.T) {
	for ref, want := range map[string]string{
		"./b.tar.gz#a/b": "a/b", "./p.wasm#a.b": "a.b", "rules#data.a.b_c": "data.a.b_c", "./p#e": "e",
		"./a#b.wasm": "", "a#b.tar.gz": "", "dir#1/p.wasm": "", "./dir#1/policy": "",
	} {
		_, entry := cutEntry(text{Value: ref})
		equal(t, ref, entry, want)
	}
}

func TestDigestsFollowMeaning(t *testing.T) {
	home := scratchHome(t)
	const head = "principals.local.groups = ['g']\n[servers.s]\ncommand = 'c'\n"
	rule := func(body string) call.Digest { return load(t, home, head+"[[rules]]\n"+body).Rules[0].Digest }
	equal(t, "digest after a new layout",
		rule("tools = ['a', 'b']\npolicy = 'p.wasm'\nsettings = { x = 1, y = 2 }"),
		rule("\nname = 'n'\npolicy = './p.wasm'\ntools = ['b', 'a']\nsettings.y = 2\nsettings.x = 0x1"))

	seen := map[call.Digest]string{}
	distinct := func(d call.Digest, body string) {
		if other, ok := seen[d]; ok {
			t.Errorf("%q and %q have one digest", body, other)
		}
		seen[d] = body
	}
	for _, body := range []string{"decision = 'deny'", "decision = 'allow'", "decision = 'deny'\nreason = 'r'", "policy = 'std/b'", "policy = './a'", "policy = './a#e'"} {
		distinct(rule(body), body)
	}
	for _, line := range []string{
		"", "servers = ['s']", "tools = ['s']", "except = ['s']", "require_scopes = ['s']", "principals = ['group:g']",
		"settings.a = 1", "fuel = 1", "review.role = 's'", "review.approvers = 1", "review.ttl = '1s'",
		"review.self = true", "review.reason = true", "review.passkey = true",
		"review.grant = {for = '1s', same = []}", "review.grant = {for = '2s', same = []}", "review.grant = {for = '1s', same = ['/a']}",
		"projection.plugin = 'std/a'", "mode = 'monitor'", "on = ['result']", "on = ['call', 'result']",
	} {
		distinct(rule("policy = 'std/a'\n"+line), line)
	}
	for _, line := range []string{"", "args = ['a', 'b']", "args = ['a b']", "args = ['b', 'a']", "args = ['A=b']", "env.A = 'b'", "env.A = 'c'", "cwd = 'd'"} {
		distinct(load(t, home, head+line).Servers[0].Identity, line)
	}
}

func TestSelectors(t *testing.T) {
	tool := func(server, name string) *call.Target {
		return &call.Target{Kind: call.KindTool, Server: server, Name: name}
	}
	r := Rule{Servers: []string{"s"}, Tools: []Pattern{{Text: "read_*"}}, Except: []Pattern{{Text: "*_key"}}, Principals: []string{"ci", "group:g"}}
	equal(t, "covers",
		[]bool{r.Covers(tool("s", "read_a/b")), r.Covers(tool("t", "read_a")), r.Covers(tool("s", "write")), r.Covers(tool("s", "read_key")), new(Rule).Covers(tool("s", "x"))},
		[]bool{true, false, false, false, true})
	prompt := &call.Target{Kind: call.KindPrompt, Server: "s", Name: "read_a"}
	equal(t, "covers a prompt", []bool{r.Covers(prompt), new(Rule).Covers(prompt)}, []bool{false, true})
	equal(t, "applies",
		[]bool{r.AppliesTo("ci", nil), r.AppliesTo("x", []string{"g"}), r.AppliesTo("group:g", nil), r.AppliesTo("g", []string{"ci"}), new(Rule).AppliesTo("x", nil)},
		[]bool{true, true, false, false, true})
}

func TestPatternAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := rapid.StringMatching(`[a/?*]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[a/?]{0,6}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		if got := (Pattern{Text: pattern}).Match(name); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTheManualListsTheBaseEnvironment(t *testing.T) {
	page, err := os.ReadFile("../../docs/servers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range BaseEnv {
		if !strings.Contains(string(page), "`"+strings.ToUpper(name)+"`") {
			t.Errorf("the page does not list %s", name)
		}
	}
}

func FuzzLoad(f *testing.F) {
	full, err := os.ReadFile("testdata/full.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(full))
	for content := range badConfigs {
		f.Add(content)
	}
	path := filepath.Join(scratchHome(f), "t.toml")
	f.Fuzz(func(t *testing.T, content string) {
		c, err := Load(write(t, path, content))
		if err != nil {
			wantError(t, err, path)
			return
		}
		allows := c.Default == call.Allow || slices.ContainsFunc(c.Rules, func(r *Rule) bool { return r.Decision == call.Allow })
		if allows && !strings.Contains(content, "allow") && !strings.ContainsAny(content, "\\\x00") {
			t.Error("the config allows without saying so")
		}
		for _, s := range c.Servers {
			if (s.Command == "") == (s.Sandbox == "") {
				t.Errorf("server %+v is not of exactly one kind", s)
			}
		}
	})
}
