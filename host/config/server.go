package config

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A Server is a child process (Command), a remote server (URL), the built-in file server (Sandbox) or Go functions (Embedded).
type Server struct {
	Name     string
	At       Position
	Command  string // absolute, or a bare name to look up in PATH
	Args     []string
	Env      map[string]string
	Dir      string // the child's working directory
	Sandbox  string // the folder that the built-in server serves
	URL      string
	Headers  map[string]string
	OAuth    OAuth
	Shared   bool          // one session serves all principals
	Timeout  time.Duration // how long it may be silent in a call
	Idle     time.Duration // after how long a principal's unused session is closed
	Prefix   string        // goes before each tool's name, separator included
	Tools    []*Tool       // those that have a table of their own
	Identity call.Digest   // of its name and how it is reached
	Err      error         // if not nil, a variable is missing and the server must not be started

	Embedded  bool
	Functions builtin.Server // of an embedded server, once its program has given them
}

// BaseEnv names the variables that a child inherits from the gateway.
var BaseEnv = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR",

	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"ssl_cert_file", "ssl_cert_dir", "node_extra_ca_certs", "requests_ca_bundle", "curl_ca_bundle",

	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
	"PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// Environ returns the child's whole environment: [BaseEnv], then Env.
// It is never nil, which os/exec would read as "inherit everything".
func (s *Server) Environ() []string {
	environ := []string{}
	for _, name := range BaseEnv {
		_, replaced := s.Env[name]
		if value, ok := os.LookupEnv(name); ok && !replaced {
			environ = append(environ, name+"="+value)
		}
	}
	return append(environ, assignments(s.Env)...)
}

func assignments(values map[string]string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, name+"="+values[name])
	}
	return all
}

const defaultTimeout, defaultIdle = 5 * time.Minute, 15 * time.Minute

type serverTable struct {
	Command text                                   `toml:"command"`
	Args    texts                                  `toml:"args"`
	Env     tomlfile.Field[tomlfile.Table[string]] `toml:"env"`
	Cwd     text                                   `toml:"cwd"`
	Sandbox text                                   `toml:"sandbox"`
	Prefix  text                                   `toml:"prefix"`
	URL     text                                   `toml:"url"`
	Headers tomlfile.Field[tomlfile.Table[string]] `toml:"headers"`
	Shared  bool                                   `toml:"shared"`
	Timeout tomlfile.Field[time.Duration]          `toml:"timeout"`
	Idle    tomlfile.Field[time.Duration]          `toml:"idle"`

	OAuth     tomlfile.Field[oauthTable] `toml:"oauth"`
	PlainHTTP bool                       `toml:"plain_http"`
	Embedded  bool                       `toml:"embedded"`

	Tools tomlfile.Table[toolTable] `toml:"tools"`
}

// plainName leaves room for a tool's own name within the 64 characters that models accept.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)

const plainNameRemedy = `use 1 to 48 letters, digits, "_" or "-"`

func (l *loader) addServer(entry tomlfile.Entry[serverTable], alone bool) {
	l.servers[entry.Name] = true
	l.checkToolPrefix("server name", entry.Name, entry.At)
	if entry.Faulty {
		return
	}
	t, x := entry.Value, l.expander()
	s := &Server{Name: entry.Name, At: entry.At, Dir: l.Dir, Shared: t.Shared}
	s.Timeout, s.Idle = l.lengthOfTime(t.Timeout, defaultTimeout), l.lengthOfTime(t.Idle, defaultIdle)
	switch {
	case t.Embedded && (t.Command.IsSet() || t.URL.IsSet() || t.Sandbox.IsSet()):
		l.errs.Addf(s.At, "server %q is embedded, and so takes no command, url or sandbox: keep one", s.Name)
	case t.Command.IsSet() && t.Sandbox.IsSet(), t.URL.IsSet() && (t.Command.IsSet() || t.Sandbox.IsSet()):
		l.errs.Addf(s.At, "server %q has more than one of command, url and sandbox: keep one", s.Name)
	case !t.Command.IsSet() && !t.URL.IsSet() && !t.Sandbox.IsSet() && !t.Embedded:
		l.errs.Addf(s.At, `server %q has nothing to run: add command = "PROGRAM", url = "URL" or sandbox = "DIR"`, s.Name)
	case t.Headers.IsSet() && !t.URL.IsSet():
		l.errs.Addf(t.Headers.At, "only a server with a url takes headers: pass credentials to a command in env")
	case (t.OAuth.IsSet() || t.PlainHTTP) && !t.URL.IsSet():
		l.errs.Addf(s.At, "server %q has no url, and so takes no oauth or plain_http: remove them", s.Name)
	case t.Command.IsSet():
		l.setCommand(s, t, x)
	case t.Args.IsSet() || t.Env.IsSet() || t.Cwd.IsSet():
		l.errs.Addf(s.At, "server %q has no command, and so takes no args, env or cwd: remove them", s.Name)
	case t.URL.IsSet():
		l.setURL(s, t, x)
	case t.Embedded:
		s.Embedded, s.Shared, l.callers[groupPrefix+call.ViaGroup+s.Name] = true, true, true
	default:
		s.Sandbox = x.path(t.Sandbox)
	}

	if t.Prefix.Value != "" {
		s.Prefix = t.Prefix.Value
		l.checkToolPrefix("prefix", s.Prefix, t.Prefix.At)
	} else if !t.Prefix.IsSet() && !alone {
		s.Prefix = s.Name
	}
	if s.Prefix != "" && !strings.ContainsAny(s.Prefix[len(s.Prefix)-1:], "_-") {
		s.Prefix += "_"
	}

	s.Identity = digest([]string{"server", s.Name, s.Command, s.Dir, s.Sandbox, s.URL}, s.Args, assignments(s.Env), assignments(s.Headers), s.OAuth.identity())
	s.Err = x.unset.Err()
	l.Servers = append(l.Servers, s)
}

func (l *loader) setCommand(s *Server, t serverTable, x *expander) {
	switch s.Command = x.word(t.Command); {
	case s.Command == "":
		l.errs.Addf(t.Command.At, "the command is empty: name the program that starts the server")
	case hasSeparator(s.Command):
		s.Command = x.absolute(s.Command, t.Command.At)
	}
	for _, arg := range t.Args.Value {
		s.Args = append(s.Args, x.word(arg))
	}
	s.Env = map[string]string{}
	for _, variable := range t.Env.Value {
		if variable.Name == "" || strings.ContainsAny(variable.Name, "=\x00") {
			l.errs.Addf(variable.At, `a name in env is empty or holds "=" or NUL: write NAME = "value"`)
		}
		s.Env[variable.Name] = x.variables(variable.Field, true)
	}
	if t.Cwd.IsSet() {
		s.Dir = x.path(t.Cwd)
	}
}

func (l *loader) checkToolPrefix(what, name string, at Position) {
	if !plainName.MatchString(name) {
		l.errs.Addf(at, "the %s %q cannot be part of a tool's name: %s", what, name, plainNameRemedy)
	} else if strings.EqualFold(strings.TrimSuffix(name, "_"), OwnServer) {
		l.errs.Addf(at, "the %s %q is kept for the gateway's own tools: choose another", what, name)
	}
}
