// Package harness runs table tests of one plugin or a whole config, with no upstream and no state but the stored policies.
// It has no evaluator of its own: each case goes through the loader and the plan that the gateway uses.
package harness

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const maxFileBytes = 32 << 20

type text = tomlfile.Field[string]

type fileTable struct {
	Config     text                            `toml:"config"`
	Stored     tomlfile.Field[bool]            `toml:"stored"`
	Policy     text                            `toml:"policy"`
	Settings   *tomlfile.Value                 `toml:"settings"`
	Projection tomlfile.Field[projectionTable] `toml:"projection"`
	Fuel       tomlfile.Field[uint64]          `toml:"fuel"`
	On         tomlfile.Field[[]text]          `toml:"on"`
	Facts      tomlfile.Field[factsTable]      `toml:"facts"`
	Cases      []tomlfile.Field[caseTable]     `toml:"cases"`
}

type projectionTable struct {
	Plugin   text            `toml:"plugin"`
	Settings *tomlfile.Value `toml:"settings"`
}

// A file is a checked test file.
type file struct {
	subject
	cases []*testCase
}

// A reader builds a file and collects every fault on the way.
type reader struct {
	*file
	errs  tomlfile.Errors
	dir   string
	disk  *disk          // the file's own facts
	lines map[string]int // by case name
	// configPath is the config that the file names, even if that does not load.
	configPath string
	// addStored, if set, gives a config the stored rules that are in force.
	addStored func(*config.Config) (*config.Config, error)
}

// read checks the test file at path. If policy is not nil, it takes the place of the file's own.
func (r *reader) read(path string, policy *config.PluginUse) error {
	root, err := tomlfile.ReadUpTo(path, maxFileBytes)
	if err != nil {
		return err
	}
	r.file, r.lines = new(file), map[string]int{}
	if r.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return err
	}
	var t fileTable
	if root.Decode(&t, &r.errs); len(r.errs) > 0 {
		return r.errs.Err()
	}
	top := tomlfile.Position{File: path, Line: 1}
	switch {
	case t.Config.IsSet() && policy != nil:
		err = t.Config.At.Errorf("this file tests a config, so --policy has no plugin to replace: leave out the flag or the file")
	case t.Config.IsSet():
		err = r.readConfig(t)
	case t.Policy.IsSet():
		err = r.readPlugin(t, policy)
	default:
		err = top.Errorf(`the file tests nothing: start it with policy = "./FILE.wasm" or config = "./tollgate.toml"`)
	}
	if err != nil {
		return err
	}
	if len(t.Cases) == 0 {
		r.errs.Addf(top, "the file has no cases: add [[cases]] with name, tool, arguments and want")
	}
	r.disk = r.readFacts(t.Facts, nil)
	for _, entry := range t.Cases {
		r.cases = append(r.cases, r.readCase(entry))
	}
	return r.errs.Err()
}

func (r *reader) readConfig(t fileTable) (err error) {
	for _, at := range []tomlfile.Position{t.Policy.At, placeOf(t.Settings), t.Projection.At, t.Fuel.At, t.On.At} {
		if at.Line > 0 {
			r.errs.Addf(at, "this key is for a test of one plugin, and the file tests a config: remove it, or remove config")
		}
	}
	path := t.Config.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(t.Config.At.File), path)
	}
	r.configPath = path
	if r.cfg, err = config.Load(path); err != nil {
		return errors.Join(t.Config.At.Errorf("the config does not load: correct it, or its path"), err)
	}
	callsOwn := func(c tomlfile.Field[caseTable]) bool { return c.Value.Server.Value == config.OwnServer }
	if slices.ContainsFunc(t.Cases, callsOwn) {
		owntools.Declare(r.cfg)
	}
	if r.addStored != nil && (t.Stored.Value || !t.Stored.IsSet() && ledger.Given(r.cfg.Storage)) {
		if r.cfg, err = r.addStored(r.cfg); err != nil {
			return errors.Join(t.Config.At.Errorf("the config's stored policies cannot be read: add stored = false to test the file's rules alone"), err)
		}
	}
	return nil
}

func (r *reader) readPlugin(t fileTable, other *config.PluginUse) error {
	if t.Stored.IsSet() {
		r.errs.Addf(t.Stored.At, "this key is for a test of a config, and the file tests one plugin: remove it")
	}
	use, err := config.ParsePluginUse(t.Policy.Value, r.dir, t.Policy.At, t.Settings)
	if err != nil {
		return err
	}
	if other != nil {
		use.Name, use.Standard, use.Path, use.Entry = other.Name, other.Standard, other.Path, other.Entry
	}
	rule := &config.Rule{Name: use.Name, At: use.At, Policy: use}
	if p := t.Projection; p.Value.Plugin.IsSet() {
		if rule.Projection, err = config.ParsePluginUse(p.Value.Plugin.Value, r.dir, p.At, p.Value.Settings); err != nil {
			return err
		}
		rule.Projection.Fuel, rule.Projection.Facts = t.Fuel.Value, allFacts
	} else if p.IsSet() {
		r.errs.Addf(p.At, `the projection names no plugin: add one, such as plugin = "std/pick"`)
	}
	if use.Fuel, use.Facts = t.Fuel.Value, allFacts; t.Fuel.IsSet() && use.Fuel == 0 {
		r.errs.Addf(t.Fuel.At, `"fuel" is 0: give a budget such as 50_000_000, or remove it for the default`)
	}
	if t.On.IsSet() && len(t.On.Value) == 0 {
		r.errs.Addf(t.On.At, `"on" is an empty list: name "call", "result" or both, or remove it`)
	}
	rule.SetStages(t.On.Value, &r.errs)
	r.subject = pluginSubject(rule, r.dir)
	return nil
}

func placeOf(v *tomlfile.Value) tomlfile.Position {
	if v == nil {
		return tomlfile.Position{}
	}
	return v.At
}
