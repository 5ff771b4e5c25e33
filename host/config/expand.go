package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// reference matches the escape "$${", a whole "${NAME}", or a "${" that starts neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_][A-Za-z0-9_]*\})?`)

// An expander fills in the variables of one server, rule or plugin. What it cannot fill in stays as written.
type expander struct {
	dir   string
	errs  *tomlfile.Errors // faults of the file
	unset tomlfile.Errors  // faults of this process's environment
	// stored says that the text is a stored policy's, which may not read that environment.
	stored bool
}

func (l *loader) expander() *expander {
	return &expander{dir: l.Dir, errs: &l.errs, stored: l.source != nil}
}

// variables expands ${NAME}. An empty value is normally refused, since it would turn "${PROJECT}/" into the root.
func (x *expander) variables(t text, allowEmpty bool) string {
	return reference.ReplaceAllStringFunc(t.Value, func(ref string) string {
		switch ref {
		case "$${":
			return "${"
		case "${":
			x.errs.Addf(t.At, `"${" starts no variable: write ${NAME}, or $${ for the characters themselves`)
			return ref
		}
		if x.stored {
			x.errs.Addf(t.At, "a stored rule cannot read the gateway's variables: write the value, or $${ for the characters themselves")
			return ref
		}
		name := ref[2 : len(ref)-1]
		value, ok := os.LookupEnv(name)
		switch {
		case !ok:
			x.unset.Addf(t.At, "the variable %s is not set: set it where tollgate is started", name)
		case value == "" && !allowEmpty:
			x.unset.Addf(t.At, "the variable %s is empty: give it a value where tollgate is started", name)
		default:
			return value
		}
		return ref
	})
}

// word expands variables and a leading "~".
func (x *expander) word(t text) string {
	rest, tilde := strings.CutPrefix(t.Value, "~")
	if !tilde || rest != "" && !os.IsPathSeparator(rest[0]) {
		return x.variables(t, false)
	}
	if x.stored {
		x.errs.Addf(t.At, "a stored rule cannot ask for the gateway's home folder: write the full path")
		return t.Value
	}
	home, ok := homeFolder()
	if !ok {
		x.unset.Addf(t.At, "this user has no home folder for ~ to stand for: write the full path")
		home = "~"
	}
	return home + x.variables(text{Value: rest, At: t.At}, false)
}

// path expands t and makes it absolute.
func (x *expander) path(t text) string { return x.absolute(x.word(t), t.At) }

func (x *expander) absolute(path string, at Position) string {
	if path == "" {
		x.errs.Addf(at, `the path is empty: write one, or "." for the config's folder`)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(x.dir, path)
}

func hasSeparator(path string) bool { return strings.Contains(filepath.ToSlash(path), "/") }
