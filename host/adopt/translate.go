package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// A server is a [servers.NAME] table of tollgate's config.
type server struct {
	Command, Cwd, URL string
	Args              []string
	Env, Headers      map[string]string
}

func (s server) lines() (lines []string) {
	for _, f := range []field{
		{"command", render(s.Command, true)}, {"args", render(s.Args, true)}, {"env", render(s.Env, true)},
		{"cwd", render(s.Cwd, true)}, {"url", render(s.URL, true)}, {"headers", render(s.Headers, true)},
	} {
		if !slices.Contains([]string{`""`, "[]", "{ }"}, f.text) {
			lines = append(lines, renderField(f, true))
		}
	}
	return lines
}

// A translation is an entry in tollgate's terms. Plain values move to tollgate's config. References stay
// with the client, which fills them in and hands them to tollgate as environment variables.
type translation struct {
	server
	from      place
	entry     *entry
	project   string
	passed    map[string]string // by variable, what the client is to put in it
	forwarded []string          // what Codex is to add to env_vars
	known     map[string]string // the variables whose values can be told now
	used      []string          // all variables that the server needs
	err       error
}

const addByHand = "add it to tollgate's config by hand"

// unsupported holds the keys whose work would be lost behind tollgate.
var unsupported = map[string]string{
	"oauth": signsIn, "auth": signsIn, "oauth_resource": signsIn, "scopes": signsIn,
	"headersHelper": runsHelper, "http_headers_helper": runsHelper,
	"bearer_token":             "Codex does not accept bearer_token: use bearer_token_env_var",
	"sandboxEnabled":           "the client runs it in a sandbox, where tollgate could not keep its state",
	"dev":                      "the client debugs it as its own child: remove \"dev\" first",
	"experimental_environment": runsElsewhere, "environment_id": runsElsewhere,
}

const (
	signsIn       = "the client signs in to it: " + addByHand
	runsHelper    = "a program makes its headers: " + addByHand
	runsElsewhere = "the client may run it on another machine"
)

// translate returns an error that says why an entry must be left as it is.
func translate(from place, e *entry) (*translation, error) {
	t := &translation{
		server: server{Env: map[string]string{}, Headers: map[string]string{}},
		from:   from, entry: e, project: cmp.Or(e.project, from.project), passed: map[string]string{}, known: map[string]string{},
	}
	for _, key := range slices.Sorted(maps.Keys(unsupported)) {
		if value := e.values[key]; value != nil && value != false {
			return nil, errors.New(unsupported[key])
		}
	}
	kind, command, url := t.text("type"), t.text("command"), t.text("url")
	switch path, _, _ := strings.Cut(url, "?"); {
	case e.values == nil:
		t.fail("it is not a table of keys, or has a key twice")
	case e.disabled || e.values["disabled"] == true || e.values["enabled"] == false:
		t.fail("it is disabled: run this again once it is enabled")
	case kind == "sse" || kind == "" && strings.HasSuffix(strings.TrimRight(path, "/"), "/sse"):
		t.fail("it uses the old SSE transport: switch it to the server's Streamable HTTP address")
	case !slices.Contains([]string{"", "stdio", "local", "http", "streamable-http", "streamableHttp"}, kind):
		t.fail("tollgate does not speak the transport %.40q", kind)
	case (e.values["command"] == nil) == (e.values["url"] == nil) || command+url == "":
		t.fail("it needs either a command or a url")
	case e.project != "" && !exists(e.project):
		t.fail("its project's folder is gone")
	case command != "":
		t.setCommand(command)
	default:
		t.setURL(url)
	}
	return t, t.err
}

func (t *translation) fail(format string, args ...any) {
	t.err = cmp.Or(t.err, fmt.Errorf(format, args...))
}

func (t *translation) setCommand(command string) {
	// The client started the server where it now starts tollgate. A project's folder is spelt out, for the sake of a shell.
	t.Cwd = "${PWD}"
	cwd := t.text("cwd")
	if t.project != "" && (cwd == "" || t.from.readsCwd) {
		t.Cwd = escape(t.project)
	}
	if cwd != "" && t.from.readsCwd {
		t.Cwd = under(t.Cwd, t.convert(cwd, false))
	}
	if t.Command = t.convert(command, false); strings.Contains(filepath.ToSlash(t.Command), "/") {
		t.Command = under(t.Cwd, t.Command)
	}
	for _, arg := range t.list("args") {
		t.Args = append(t.Args, t.argument(t.scalar("args", arg)))
	}
	if file := t.text("envFile"); file != "" && t.from.editorStyle {
		t.addEnvFile(file)
	}
	for _, item := range t.list("env_vars") {
		if table, ok := item.(map[string]any); ok && table["source"] != "remote" {
			item = table["name"]
		}
		name := t.scalar("env_vars", item)
		t.Env[name] = t.forward(name)
	}
	t.each("env", func(name, value string) { t.Env[name] = t.convert(value, true) })
}

// under makes a relative path start at dir, and not at the folder of tollgate's config.
func under(dir, path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "${") || strings.HasPrefix(path, "~") {
		return path
	}
	return dir + "/" + strings.TrimPrefix(path, "./")
}

// addEnvFile lets the file's variables through by name. The client goes on loading their values.
func (t *translation) addEnvFile(file string) {
	path := reference.ReplaceAllStringFunc(file, func(ref string) string { return cmp.Or(t.fixed(ref), ref) })
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.project, path)
	}
	data, err := readFile(path)
	values, parseErr := godotenv.Unmarshal(strings.TrimPrefix(string(data), byteOrderMark))
	if !filepath.IsAbs(path) || err != nil || parseErr != nil {
		t.fail("its envFile %s cannot be read, so its variables are not known: correct it, or move them to env", file)
	}
	for name, value := range values {
		if variableName.MatchString(name) {
			t.Env[name], t.known[name], t.used = "${"+name+"}", value, append(t.used, name)
		}
	}
}

func (t *translation) setURL(url string) {
	t.URL = t.convert(url, false)
	for _, key := range []string{"headers", "http_headers"} {
		t.each(key, func(name, value string) {
			if !strings.EqualFold(name, "Accept") && !strings.EqualFold(name, "Content-Type") { // the transport's own
				t.Headers[name] = t.convert(value, false)
			}
		})
	}
	t.each("env_http_headers", func(name, variable string) { t.Headers[name] = t.forward(variable) })
	if variable := t.text("bearer_token_env_var"); variable != "" {
		t.Headers["Authorization"] = "Bearer " + t.forward(variable)
	}
}

// gated returns the entry's values once it starts tollgate in place of the server.
func (t *translation) gated(binary, name, config string) map[string]any {
	values := maps.Clone(t.entry.values)
	for _, key := range launchKeys {
		if key != "type" && (key != "cwd" || t.from.readsCwd) {
			delete(values, key)
		}
	}
	if values["type"] != nil && t.URL != "" {
		values["type"] = "stdio"
	}
	values["command"], values["args"] = binary, []any{"serve", "--only", name, "-c", config}
	if len(t.passed) > 0 {
		env := map[string]any{}
		for name, text := range t.passed {
			env[name] = text
		}
		values["env"] = env
	}
	if len(t.forwarded) > 0 {
		values["env_vars"] = untyped(t.forwarded)
	}
	return values
}

// served returns the server and config that an entry names, if it has the form that gated gives.
func (e *entry) served() (server, config string) {
	if args, _ := e.values["args"].([]any); len(args) >= 5 && args[0] == "serve" && args[1] == "--only" && args[3] == "-c" && e.values["command"] != nil {
		server, _ = args[2].(string)
		config, _ = args[4].(string)
	}
	return server, config
}

func (e *entry) startsTollgate() bool {
	command, _ := e.values["command"].(string)
	server, _ := e.served()
	return server != "" || strings.TrimSuffix(filepath.Base(command), ".exe") == "tollgate"
}

func (t *translation) scalar(key string, value any) string {
	switch v := value.(type) {
	case string:
		return v
	case float64, int64, bool:
		return render(v, false)
	}
	t.fail("a value in %q is not text", key)
	return ""
}

func (t *translation) text(key string) string { return typed[string](t, key, "text") }
func (t *translation) list(key string) []any  { return typed[[]any](t, key, "a list") }

func (t *translation) each(key string, do func(name, value string)) {
	table := typed[map[string]any](t, key, "a table")
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if table[name] != nil {
			do(name, t.scalar(key, table[name]))
		}
	}
}

func typed[T any](t *translation, key, what string) T {
	value, ok := t.entry.values[key].(T)
	if !ok && t.entry.values[key] != nil {
		t.fail("%q is not %s", key, what)
	}
	return value
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
