package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const (
	standardPrefix = "std/"
	maxPlugins     = 1000 // each rule is compared with each of them
)

// A PluginUse is one entry of a module, with the settings and limits under which it runs.
type PluginUse struct {
	Name           string // as typed
	At, SettingsAt Position
	Standard       bool   // of the embedded module, whose loader checks that Entry exists
	Path           string // absolute; empty if Standard
	Entry          string // "paths" for std/paths, or what follows "#"
	Settings       []byte // a JSON object
	SHA256         string // in lower-case hex; empty if not pinned
	Fuel           uint64 // 0 is the default
	Memory         uint64 // in bytes; 0 is the default
	Facts          []string
	Stored         bool    // in a stored rule
	Attached       *Module // in place of Path, if Stored
}

func (u *PluginUse) meaning() []string {
	if u == nil {
		return nil
	}
	return append([]string{u.Path, u.Entry, string(u.Settings), u.SHA256, fmt.Sprint(u.Fuel, u.Memory)}, set(u.Facts)...)
}

// ParsePluginUse resolves a plugin that a test file or a command line names as a rule would.
// Relative paths start at dir. For a command line at is zero. settings may be nil.
func ParsePluginUse(name, dir string, at Position, settings *tomlfile.Value) (*PluginUse, error) {
	return new(Config).ParsePluginUse(name, dir, at, settings)
}

// ParsePluginUse is like the function [ParsePluginUse], with the names, pins and limits of c's [plugins].
func (c *Config) ParsePluginUse(name, dir string, at Position, settings *tomlfile.Value) (*PluginUse, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &loader{Config: c}
	x := &expander{dir: dir, errs: &l.errs}
	use := l.usePlugin(text{Value: name, At: at}, settings, x)
	if err := append(l.errs, x.unset...).Err(); err != nil {
		return nil, err
	}
	return use, nil
}

func (l *loader) usePlugin(ref text, settings *tomlfile.Value, x *expander) *PluginUse {
	var use PluginUse
	if name, entry := cutEntry(ref); l.source != nil {
		use = l.attached(ref, x)
	} else if plainName.MatchString(name) {
		use = l.pluginByName(text{Value: name, At: ref.At}, entry, x)
	} else {
		use = l.locate(ref, x)
		l.inherit(&use, ref, x)
	}
	use.Name, use.At, use.Stored = ref.Value, ref.At, l.source != nil
	use.Settings, use.SettingsAt = []byte("{}"), ref.At
	if settings != nil {
		if !settings.IsTable() {
			l.errs.Addf(settings.At, `"settings" must be a table: write { key = value }`)
		}
		expand := func(s string, at Position) string {
			if use.Standard { // in another plugin's settings "~" need not be a path
				return x.word(text{Value: s, At: at})
			}
			return x.variables(text{Value: s, At: at}, false)
		}
		use.Settings, use.SettingsAt = settings.JSON(expand, &l.errs), settings.At
	}
	return &use
}

func (l *loader) pluginByName(name text, entry string, x *expander) PluginUse {
	if len(l.plugins) == 0 {
		l.errs.Addf(name.At, `unknown plugin %q: write "std/%[2]s" for a standard policy, or "./%[2]s.wasm" for a file`, name.Value, name.Value)
		return PluginUse{}
	}
	d, ok := lookUp(l, "plugin", name, l.plugins)
	if !ok {
		return PluginUse{}
	}
	x.unset = append(x.unset, d.unset...)
	use := d.PluginUse
	if entry != "" {
		if use.Entry != "" {
			l.errs.Addf(name.At, `the path of plugin %q already names an entry: remove "#%s"`, name.Value, entry)
		}
		use.Entry = entry
	}
	return use
}

var (
	regoEntry  = regexp.MustCompile(`^[\w-]+([./][\w-]+)+$`)
	moduleFile = regexp.MustCompile(`\.(wasm|t?gz)$`)
)

// cutEntry splits "module#entry". A "#" in the name of a file or folder is left alone.
func cutEntry(ref text) (module, entry string) {
	if i := strings.LastIndexByte(ref.Value, '#'); i >= 0 {
		module, entry = ref.Value[:i], ref.Value[i+1:]
		whole := moduleFile.MatchString(module) || plainName.MatchString(module)
		if plainName.MatchString(entry) || whole && regoEntry.MatchString(entry) && !moduleFile.MatchString(entry) {
			return module, entry
		}
	}
	return ref.Value, ""
}

// locate resolves "std/NAME", "PATH" or "PATH#entry".
func (l *loader) locate(ref text, x *expander) PluginUse {
	if strings.HasPrefix(strings.ToLower(ref.Value), standardPrefix) {
		entry, ok := strings.CutPrefix(ref.Value, standardPrefix)
		if !ok || !plainName.MatchString(entry) {
			l.errs.Addf(ref.At, `%q is not a standard policy: write std/NAME in lower case, or start a file's path with "./"`, ref.Value)
		}
		return PluginUse{Standard: true, Entry: entry}
	}
	path, entry := cutEntry(ref)
	return PluginUse{Path: x.path(text{Value: path, At: ref.At}), Entry: entry}
}
