package adopt

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/internal/expect"
)

// layouts holds files before and after their entries are gated. ARGS stands for the new arguments.
var layouts = []struct {
	*client
	before, after string
}{
	{claudeDesktop,
		"\ufeff{\"mcpServers\": {\r\n\t\"a\": {\r\n\t\t\"command\": \"x\", // why\r\n\t\t\"env\": {\"K\": \"v\"}\r\n\t}}} // end",
		"\ufeff{\"mcpServers\": {\r\n\t\"a\": {\r\n\t\t\"command\": \"/t\",\r\n\t\t\"args\": ARGS // why\r\n\t}}} // end"},
	{vsCode,
		`{"a":1,"a":"\ud800","mcp":{"servers":{"a":{"url":"${input:u}",/*c*/"type":"http","headers":{},}}}}`,
		`{"a":1,"a":"\ud800","mcp":{"servers":{"a":{"command":"/t","args":ARGS,"env":{ "CLIENT_INPUT_U": "${input:u}" },/*c*/"type":"stdio",}}}}`},
	{codex,
		"\ufeff[mcp_servers.a]\r\n  args = ['y'] # one\r\n  command = 'x' # two\r\n  n = 1\r\n[mcp_servers.a.env]\r\nK = 'v'\r\n[other]",
		"\ufeff[mcp_servers.a]\r\n  # one\r\n  command = \"/t\"\r\n  args = ARGS # two\r\n  n = 1\r\n[other]"},
	{codex,
		"[mcp_servers]\na = { env.K = 'v', args = [], command = 'x', n = 1, cwd = 'd' }\n",
		"[mcp_servers]\na = { command = \"/t\", args = ARGS, n = 1 }\n"},
	{codex,
		"mcp_servers.'a'.command = 'x'\nmcp_servers.a.env.K = 'v'",
		"mcp_servers.'a'.command = \"/t\"\nmcp_servers.'a'.args = ARGS\n"},
}

func gate(in place, text string) ([]byte, error) {
	doc, err := in.parse([]byte(text))
	if err != nil {
		return nil, err
	}
	f := &File{place: in}
	for _, e := range doc.entries() {
		if t, err := translate(in, e); err == nil {
			f.Changes = append(f.Changes, (&candidate{translation: t, name: "a"}).change(Options{Binary: "/t", Config: "/c"}))
		}
	}
	return f.edit(doc)
}

func TestEditKeepsTheLayout(t *testing.T) {
	for _, l := range layouts {
		want := strings.ReplaceAll(l.after, "ARGS", `["serve", "--only", "a", "-c", "/c"]`)
		if got, err := gate(place{client: l.client}, l.before); string(got) != want {
			t.Errorf("got  %q, %v\nwant %q", got, err, want)
		}
	}
}

func FuzzEdit(f *testing.F) {
	for _, l := range layouts {
		f.Add(l.before, l.toml)
	}
	f.Add("// nothing", false)
	f.Fuzz(func(t *testing.T, text string, toml bool) {
		in := place{client: map[bool]*client{true: codex, false: claudeDesktop}[toml]}
		edited, err := gate(in, text)
		if err != nil {
			return
		}
		before, _ := in.parse([]byte(text))
		after, _ := in.parse(edited)
		for i, e := range before.entries() {
			want := e.values
			if tr, err := translate(in, e); err == nil {
				want = tr.gated("/t", "a", "/c")
			}
			if got := after.entries()[i].values; render(got, toml) != render(want, toml) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func TestDeepFileIsRefused(t *testing.T) {
	for _, c := range []*client{claudeCode, codex} {
		prefix := map[bool]string{true: "a = "}[c.toml]
		if _, err := (place{client: c}).parse([]byte(prefix + strings.Repeat("[", 20<<20))); err == nil {
			t.Errorf("%s: no error", c.name)
		}
	}
}

func TestPlainTextReachesTheServerUnchanged(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("HOME", scratch)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringMatching(`(~/)?[a${}"'\\\n\x7f]{1,8}`), rapid.StringMatching(`[^~\x00]+`)).Draw(t, "text")
		values := map[string]any{"command": "x", "args": []any{text}, "env": map[string]any{"K": text}}
		tr, err := translate(place{client: claudeDesktop}, &entry{values: values})
		c := &candidate{translation: tr, name: "a"}
		if err == nil {
			err = c.load(scratch)
		}
		if err != nil {
			t.Fatal(err)
		}
		if s := c.alone.Servers[0]; s.Args[0] != text || s.Env["K"] != text {
			t.Fatalf("the server gets %q and %q", s.Args, s.Env)
		}
	})
}

func TestMask(t *testing.T) {
	for _, args := range [][]string{
		{"--api-key", "SECRET"}, {"--token=SECRET"}, {"-e", "DB=SECRET"}, {"postgres://me:SECRET@db/x"}, {"--header", "X-A: SECRET"},
		{"https://example.com/SECRET/mcp"}, {"https://example.com?k=SECRET"}, {"ghp_SECRET0123456789abcdef"}, {"${A:-SECRET}"},
		{`{"apiKey":"SECRET"}`}, {"-c", "run --password SECRET"},
	} {
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "SECRET", "hunter")
		}
		if shown := render(mask(untyped(args)), false); strings.Contains(shown, "hunter") {
			t.Errorf("%s is shown", shown)
		}
	}
	plain := []any{"-y", "@modelcontextprotocol/server-filesystem", "/srv/project", "--token", "${env:TOKEN}", "https://example.com/mcp"}
	if shown := mask(plain); !reflect.DeepEqual(shown, plain) {
		t.Errorf("too much is masked: %s", shown)
	}
}

func TestApplyKeepsWhatTheClientWroteMeanwhile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	o := Options{Config: filepath.Join(dir, "tollgate.toml"), From: filepath.Join(dir, "client.json"), Binary: "/t", Preview: true}
	for meanwhile, want := range map[string]string{
		`{"n": 2, "mcpServers": {"a": {"command": "x"}}}`: `{"n": 2, "mcpServers": {"a": {"command": "/t",`,
		`{"n": 2, "mcpServers": {"a": {"command": "y"}}}`: `{"n": 2, "mcpServers": {"a": {"command": "y"}}}`,
	} {
		must(t, writeFile(o.From, []byte(`{"n": 1, "mcpServers": {"a": {"command": "x"}}}`)))
		plan, err := Prepare(t.Context(), o)
		must(t, err)
		must(t, writeFile(o.From, []byte(meanwhile)))
		must(t, plan.Apply())
		if got, _ := os.ReadFile(o.From); !strings.HasPrefix(string(got), want) || plan.Applied == (meanwhile == want) {
			t.Errorf("got %s, and applied is %v", got, plan.Applied)
		}
	}
}

var must = expect.NoError
