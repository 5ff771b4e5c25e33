package config

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

type pluginTable struct {
	Path   text                   `toml:"path"`
	SHA256 text                   `toml:"sha256"`
	Fuel   tomlfile.Field[uint64] `toml:"fuel"`
	Memory text                   `toml:"memory"`
	Facts  []text                 `toml:"facts"`
}

// A declaredPlugin is a table under [plugins].
type declaredPlugin struct {
	PluginUse
	file  fs.FileInfo // nil if there is none yet
	unset tomlfile.Errors
}

func (l *loader) addPlugin(entry tomlfile.Entry[pluginTable]) {
	if len(l.plugins) == maxPlugins {
		l.errs.Addf(entry.At, "there are more than %d plugins: remove those that no rule uses", maxPlugins)
		return
	}
	d := new(declaredPlugin)
	l.plugins[entry.Name] = d
	if !plainName.MatchString(entry.Name) {
		l.errs.Addf(entry.At, "the plugin name %q could be taken for a path: %s", entry.Name, plainNameRemedy)
	}
	t, x := entry.Value, l.expander()
	if entry.Faulty {
		return
	}
	if !t.Path.IsSet() {
		l.errs.Addf(entry.At, `plugin %q has no path: add path = "./FILE.wasm"`, entry.Name)
		return
	}
	d.PluginUse = l.locate(t.Path, x)
	d.unset = x.unset
	d.file, _ = os.Stat(d.Path) // the loader reports a missing file, if a rule uses it
	d.SHA256, d.Fuel, d.Memory = l.hexSum("sha256", t.SHA256), l.fuel(t.Fuel), l.memory(t.Memory)
	if d.Standard && t.SHA256.IsSet() {
		l.errs.Addf(t.SHA256.At, "a standard policy is part of tollgate and has no file to pin: remove sha256")
	}
	for _, fact := range t.Facts {
		l.oneOf("fact", fact, "path")
	}
	d.Facts = values(t.Facts)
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

// inherit puts a module that is named directly under its [plugins] table, so that no spelling dodges a pin or limit.
func (l *loader) inherit(use *PluginUse, ref text, x *expander) {
	file, _ := os.Stat(use.Path)
	var tables []string
	for name, d := range l.plugins {
		if d.declares(use, file) {
			tables = append(tables, name)
		}
	}
	if len(tables) > 1 {
		slices.Sort(tables)
		l.errs.Addf(ref.At, "plugins %q and %q both set terms for %q: use the name of one", tables[0], tables[1], ref.Value)
	} else if len(tables) == 1 {
		d := l.plugins[tables[0]]
		use.SHA256, use.Fuel, use.Memory, use.Facts = d.SHA256, d.Fuel, d.Memory, d.Facts
		x.unset = append(x.unset, d.unset...)
	}
}

// declares reports whether d is the table of use's module, or might be once its variables are set.
func (d *declaredPlugin) declares(use *PluginUse, file fs.FileInfo) bool {
	switch {
	case d.Standard || use.Standard:
		return d.Standard == use.Standard && d.Entry == use.Entry
	case len(d.unset) > 0:
		base := filepath.Base(d.Path)
		return base == filepath.Base(use.Path) || strings.Contains(base, "${")
	}
	return d.Path == use.Path || os.SameFile(d.file, file)
}

func (l *loader) fuel(t tomlfile.Field[uint64]) uint64 {
	if t.IsSet() && (t.Value == 0 || t.Value > 1<<62) {
		l.errs.Addf(t.At, `"fuel" is out of range: give a budget such as 50_000_000, or remove it for the default`)
	}
	return t.Value
}

var memorySize = regexp.MustCompile(`^(\d{1,7}) ?([KMG])iB$`)

// parseSize returns 0 for what is no size.
func parseSize(text string) (size uint64) {
	if m := memorySize.FindStringSubmatch(text); m != nil {
		n, _ := strconv.ParseUint(m[1], 10, 64)
		size = n << (10 * (1 + strings.Index("KMG", m[2])))
	}
	return size
}

func (l *loader) memory(t text) uint64 {
	size := parseSize(t.Value)
	if t.IsSet() && (size < 64<<10 || size > 1<<30) {
		l.errs.Addf(t.At, `"memory" is not a size from 64KiB to 1GiB: give a whole number of KiB, MiB or GiB, such as "128MiB"`)
	}
	return size
}
