package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/signing"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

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
		l.errs.OneOf("fact", fact, "path")
	}
	d.Facts = values(t.Facts)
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

func (l *loader) memory(t text) uint64 {
	size := parseSize(t.Value)
	if t.IsSet() && (size < 64<<10 || size > 1<<30) {
		l.errs.Addf(t.At, `"memory" is not a size from 64KiB to 1GiB: give a whole number of KiB, MiB or GiB, such as "128MiB"`)
	}
	return size
}

func (l *loader) trustKeys(keys texts) {
	if keys.Faulty {
		return
	}
	if keys.IsSet() && len(keys.Value) == 0 {
		l.errs.Addf(keys.At, `"trusted_keys" is an empty list, which could mean no plugin or any: add a key, or remove the list`)
	}
	for _, key := range keys.Value {
		if err := signing.CheckKey(key.Value); err != nil {
			l.errs.Addf(key.At, "%w", err)
		}
	}
	l.TrustedKeys = values(keys.Value)
}
