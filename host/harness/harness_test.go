package harness

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestMain(m *testing.M) { testenv.RunAtHome(m) }

// folder returns a new folder with refund.wasm and the given names and contents.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(append(files, "refund.wasm", readFile(t, "testdata/refund.wasm")), 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const shopConfig = `state = "./state"
[servers.shop]
command = "no-such-program"
env = { TOKEN = "${HARNESS_UNSET}" }
[principals.ci]
groups = ["bots"]
[[rules]]
name = "refunds"
policy = "./refund.wasm"
on = ["call", "result"]
[[rules]]
name = "no bots"
principals = ["group:bots"]
decision = "deny"
`

func run(t *testing.T, o Options, content string) Report {
	t.Helper()
	dir := folder(t, "a_test.toml", content, "shop.toml", shopConfig)
	report, err := Run(t.Context(), []string{dir}, o)
	if err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 {
		t.Errorf("the run left files behind: %v", entries)
	}
	return report
}

const (
	plugin = "policy = './refund.wasm'\n"
	shop   = "config = './shop.toml'\n"
	paths  = "policy = 'std/paths'\nsettings = { arguments = ['/path'], roots = ['/srv/p'] }\nfacts = {}\n"
)

// oneCase writes a case from keys that "; " parts.
func oneCase(name, keys string) string {
	return fmt.Sprintf("[[cases]]\nname = %q\n%s\n", name, strings.ReplaceAll(keys, "; ", "\n"))
}

func TestExpectations(t *testing.T) {
	const large = "tool = 'refund'; arguments = { amount = 400 }; "
	show := func(at string) string { return "tool = 'show'; arguments = { at = '" + at + "' }; " }
	// Each case is its keys, and the expectations that it must miss.
	for head, cases := range map[string][][2]string{
		plugin: {
			{large + "want = 'review'; reason = 'over the'; role = 'finance'; code = 'policy'; max_fuel = 9000; projection = { amount = 400 }", ""},
			{large + "want = 'deny'; reason = 'under'; role = 'lead'; code = 'rule'; rule = 'x'; max_fuel = 1; projection = {}", "verdict code reason rule role projection fuel"},
			{large + "settings = { limit = 400 }; want = 'allow'", ""},
			{large + "settings = { limit = -1 }; code = 'bad_settings'; reason = 'negative'", ""},
			{large + "settings = { limit = -1 }; code = 'policy'", "code"},
			{"tool = 'other'; want = 'pass'", ""},
			{"tool = 'other'; want = 'deny'", "verdict"},
			{"tool = 'crash'; want = 'deny'", "code"},
			{"tool = 'crash'; max_fuel = 9000", "code"},
			{"tool = 'crash'; want = 'deny'; code = 'trap'", ""},
			{`tool = 'x'; arguments = { amount = 9007199254740993 }; projection = '{ "\u0061mount": 9007199254740993 }'`, ""},
			{"tool = 'x'; arguments = { amount = 9007199254740993 }; projection = { amount = 9007199254740992 }", "projection"},
			{"tool = 'x'; result = { card = '1' }; want = 'pass'; screened = { card = '****' }", ""},
			{"tool = 'x'; result = { card = '1' }; screened = { card = '1' }", "screened"},
			{"tool = 'x'; result = { key = '1' }; want = 'deny'; screened = { key = '1' }", "screened"},
			{"tool = 'x'; arguments = { Path = 1 }; definition.inputSchema.properties.path = {}; want = 'deny'; code = 'ambiguous_key'", ""},
			{show("/time") + "reason = '1767225600'", ""},
			{show("/time") + "time = 1970-01-02 01:00:00+01:00; reason = '86400'", ""},
			{show("/time") + "time = 777; reason = '777'", ""},
			{show("/server") + "server = 'shop'; reason = 'shop'", ""},
			{show("/principal") + `principal = { name = 'a', scopes = ['s'] }; reason = '{"name":"a","scopes":["s"],"groups":[]}'`, ""},
		},
		plugin + "fuel = 10\n": {{large + "code = 'out_of_fuel'", ""}},
		plugin + "projection = { plugin = 'std/pick', settings = { length = ['/a'] } }\n": {
			{"tool = 'x'; arguments = { a = 'abc' }; projection = { a = 3 }", ""},
		},
		shop: {
			{large + "want = 'review'; rule = 'refunds'", ""},
			{large + "principal = 'ci'; want = 'deny'; rule = 'no bots'", ""},
			{large + "principal = { groups = ['bots'] }; want = 'deny'", ""},
			{"tool = 'other'; want = 'deny'; code = 'no_policy_match'", ""},
			{"tool = 'crash'; want = 'deny'", "code"},
			{"tool = 'refund'; arguments = { path = './shop.toml' }; want = 'deny'; rule = 'self-protection'", ""},
			{"tool = 'x'; result = { card = '1' }; want = 'allow'; screened = { card = '****' }", ""},
			{"tool = 'x'; result = { key = '1' }; want = 'deny'; reason = 'holds a key'", ""},
		},
		paths: {
			{"tool = 'x'; arguments.path = '/srv/p/l/a'; want = 'pass'", ""},
			{"tool = 'x'; arguments.path = '/srv/p/l/a'; facts.path.'/srv/p/l'.real = '../q'; want = 'deny'", ""},
			{"tool = 'x'; arguments.path = '/srv/p/l/../a'; facts.path.'/srv/p/l'.real = 'b/c'; reason = 'after a link'", ""},
			{"tool = 'x'; arguments.path = '/srv/p/s/a'; facts.path.'/srv/p/s'.protected = true; reason = 'belongs to the gateway'", ""},
			{"tool = 'x'; arguments.path = '/srv/p/s/a'; facts.path.'/srv/p/s'.error = 'a loop'; reason = 'a loop'", ""},
			// These move the root, which init has to learn.
			{"tool = 'x'; arguments.path = '/mnt/p/a'; facts.path.'/srv'.real = '/mnt'; want = 'pass'", ""},
			{"tool = 'x'; arguments.path = '/mnt/p/a'; want = 'deny'", ""},
		},
	} {
		content := head
		for i, c := range cases {
			content += oneCase(fmt.Sprint(i), c[0])
		}
		file := run(t, Options{}, content).Files[0]
		if file.Error != "" {
			t.Fatal(file.Error)
		}
		for i, c := range cases {
			var missed []string
			for _, m := range file.Cases[i].Mismatches {
				missed = append(missed, m.Key)
			}
			if strings.Join(missed, " ") != c[1] {
				t.Errorf("%s%s\nmissed %v, want %q", head, c[0], file.Cases[i].Mismatches, c[1])
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := oneCase("a", "tool = 'x'; want = 'deny'")
	for content, want := range map[string]string{
		good:                                              ":1: the file tests nothing",
		plugin:                                            ":1: the file has no cases",
		plugin + good + good:                              `:7: the case on line 2 is also named "a"`,
		plugin + oneCase("a", "tool = 'x'"):               ":2: the case expects nothing",
		plugin + oneCase("a", "want = 'deny'"):            ":2: the case names no tool",
		plugin + good + "argument = {}":                   `:6: unknown key "argument": did you mean "arguments"?`,
		plugin + good + "reason = ''":                     ":6: empty text checks nothing",
		plugin + good + "max_fuel = 0":                    `:6: "max_fuel" is 0`,
		plugin + good + "arguments = '{'":                 `:6: "arguments" cannot be read as JSON`,
		plugin + good + "arguments = [1]":                 `:6: "arguments" is not an object`,
		plugin + good + "arguments.a = nan":               ":6: JSON has no nan",
		plugin + good + "time = 2030-01-01":               `:6: "time" is not one moment`,
		plugin + good + "screened = {}":                   ":6: the case has no result",
		plugin + good + "facts.paths = {}":                `:6: unknown key "paths"`,
		plugin + good + "settings.limit = -1":             ":6: ./refund.wasm: limit is negative",
		plugin + "on = ['reslt']\n" + good:                `:2: unknown stage "reslt"`,
		plugin + "on = ['call']\n" + good + "result = {}": ":1: a case has a result",
		"policy = './none.wasm'\n" + good:                 `:1: the plugin "./none.wasm" does not load`,
		"config = './none.toml'\n" + good:                 ":1: the config does not load",
		shop + plugin + good:                              ":2: this key is for a test of one plugin",
		shop + good + "server = 'shp'":                    `:6: unknown server "shp"`,
		shop + good + "principal = 'cj'":                  `:6: unknown principal "cj"`,
		shop + good + "settings = {}":                     ":6: a config's rules have their own settings",
		shop + oneCase("a", "tool = 'x'; want = 'pass'"):  ":5: a config always decides",
	} {
		if report := run(t, Options{}, content); report.OK || !strings.Contains(report.Files[0].Error, "a_test.toml"+want) {
			t.Errorf("%s\ngot %q, want %q", content, report.Files[0].Error, want)
		}
	}
}

func TestMutate(t *testing.T) {
	denied := oneCase("a", "tool = 'refund'; arguments = { amount = 5000, note = ['x'] }; want = 'deny'")
	var got []string
	for _, m := range run(t, Options{Mutate: true}, plugin+denied).Files[0].Cases[0].Mismatches {
		got = append(got, m.Got)
	}
	if want := []string{
		`allow with /amount missing: {"note":["x"]}`,
		`allow with /amount in a list: {"amount":[5000],"note":["x"]}`,
		`allow with /amount in an object: {"amount":{"value":5000},"note":["x"]}`,
		`allow with /amount as null: {"amount":null,"note":["x"]}`,
		`allow with /amount as a string: {"amount":"5000","note":["x"]}`,
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if report := run(t, Options{Mutate: true}, plugin+denied+"mutate = false"); !report.OK {
		t.Errorf("a case that opts out: %+v", report)
	}
	if report := run(t, Options{Mutate: true}, paths+oneCase("a", "tool = 'x'; arguments.path = '/etc'; want = 'deny'")); !report.OK || report.Mutations != 7 {
		t.Errorf("a sound policy: %+v", report)
	}
}

func TestCoverage(t *testing.T) {
	small := oneCase("a", "tool = 'refund'; want = 'allow'")
	run := func(o Options, content string) (*Coverage, map[string]Function) {
		o.Cover = true
		c, missed := run(t, o, content).Coverage[0], map[string]Function{}
		for _, f := range c.Functions {
			missed[f.Name] = f
		}
		return c, missed
	}
	few, before := run(Options{}, plugin+small)
	more, after := run(Options{}, plugin+small+oneCase("b", "tool = 'refund'; arguments.amount = 400; want = 'review'"))
	if before["judge_refund"].Blocks == 0 || after["judge_refund"].Blocks != 0 || few.Covered >= more.Covered || few.Total != more.Total {
		t.Errorf("a case for the other branch took coverage from %+v to %+v", few, more)
	}
	if crash := after["crash"]; crash.Blocks == 0 || crash.BlocksRun != 0 || after["tg_export_screen"].Blocks == 0 || after["tg_int"].Blocks != 0 {
		t.Errorf("want crash unrun and the SDK hidden: %+v", after)
	}
	if _, all := run(Options{CoverAll: true}, plugin+small); all["tg_int"].Blocks == 0 {
		t.Errorf("the SDK is hidden: %+v", all)
	}
	c, _ := run(Options{}, shop+oneCase("a", "tool = 'x'; want = 'deny'"))
	if want := []MissedRule{{"refunds", 7, "passed in every case that it matched"}, {"no bots", 11, "matched no case"}}; !slices.Equal(c.Rules, want) {
		t.Errorf("got %+v", c)
	}
}

func TestJUnit(t *testing.T) {
	report := run(t, Options{}, plugin+oneCase("a", "tool = 'x'; want = 'pass'")+"[[cases]]\nname = \"<\\u001b]]>\"\ntool = 'x'\nwant = 'deny'")
	var got junitSuites
	if err := xml.Unmarshal(report.JUnit(), &got); err != nil {
		t.Fatal(err)
	}
	if s := got.Suites[0]; s.Tests != 2 || s.Failures != 1 || s.Cases[1].Line != 6 || s.Cases[1].Failure.Message != "verdict: want deny, got pass" {
		t.Errorf("got %s", report.JUnit())
	}
}

func TestManyCases(t *testing.T) {
	var content strings.Builder
	for i := range 10_000 {
		content.WriteString(oneCase(fmt.Sprint("a case whose name takes the file past a config's limit ", i), "tool = 'refund'; arguments.amount = 1; want = 'allow'"))
	}
	if report := run(t, Options{}, plugin+content.String()); report.Passed != 10_000 {
		t.Errorf("%d passed: %s", report.Passed, report.Files[0].Error)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(paths + oneCase("a", "tool = 'x'; arguments = '{\"a\":[1]}'; time = 1; principal.name = 'a'; facts.path.'~/a'.real = '..'; settings = {}; want = 'deny'"))
	path := filepath.Join(f.TempDir(), "a_test.toml")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "config") { // it would name a file outside the test
			t.Skip()
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		var r reader
		if r.read(path, nil) != nil {
			return
		}
		for _, c := range r.cases {
			if c.want == (expectation{}) {
				t.Errorf("case %q is accepted with no expectation", c.name)
			}
			for what, json := range mutations(c.Input()) {
				if means(json, c.Input()) {
					t.Errorf("%s changes nothing in %s", what, json)
				}
			}
		}
	})
}
