package harness

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// What a case is given when it does not say.
const defaultServer = "test"

var (
	defaultTime  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	noDefinition = jsontree.MustParse("{}")
)

type caseTable struct {
	Name       text                       `toml:"name"`
	Tool       text                       `toml:"tool"`
	Arguments  *tomlfile.Value            `toml:"arguments"`
	Server     text                       `toml:"server"`
	Principal  *tomlfile.Value            `toml:"principal"`
	Time       *tomlfile.Value            `toml:"time"`
	Definition *tomlfile.Value            `toml:"definition"`
	Settings   *tomlfile.Value            `toml:"settings"`
	Facts      tomlfile.Field[factsTable] `toml:"facts"`
	Result     *tomlfile.Value            `toml:"result"`
	Preview    *tomlfile.Value            `toml:"preview"`
	Mutate     tomlfile.Field[bool]       `toml:"mutate"`

	Want       text                          `toml:"want"`
	Reason     text                          `toml:"reason"`
	Rule       text                          `toml:"rule"`
	Code       text                          `toml:"code"`
	Role       text                          `toml:"role"`
	Risk       *tomlfile.Value               `toml:"risk"`
	TTL        tomlfile.Field[time.Duration] `toml:"ttl"`
	Projection *tomlfile.Value               `toml:"projection"`
	Screened   *tomlfile.Value               `toml:"screened"`
	MaxFuel    tomlfile.Field[uint64]        `toml:"max_fuel"`

	acrossTable
	recordedTable
}

// A testCase is a question and what must come of it.
type testCase struct {
	name string
	at   tomlfile.Position
	input
	want   expectation
	mutate bool
}

// An input is all that a decision depends on, besides the subject.
type input struct {
	call.Question
	settings *config.PluginUse // nil for the subject's own
	disk     *disk             // nil for the real one
	project  bool              // the plugin's own projection is asked for
}

func (r *reader) readCase(entry tomlfile.Field[caseTable]) *testCase {
	t := &entry.Value
	c := &testCase{name: t.Name.Value, at: entry.At, mutate: t.Mutate.Value || !t.Mutate.IsSet()}
	if strings.TrimSpace(c.name) == "" {
		r.errs.Addf(c.at, `the case has no name: add name = "what it shows"`)
	} else if line, taken := r.lines[c.name]; taken {
		r.errs.Addf(t.Name.At, "the case on line %d is also named %q: give each its own name", line, c.name)
	}
	r.lines[c.name] = c.at.Line
	if t.Tool.Value == "" {
		r.errs.Addf(c.at, `the case names no tool: add tool = "NAME"`)
	}
	definition := cmp.Or(r.object("definition", t.Definition), noDefinition)
	c.Call = &call.Call{
		Target:    call.NewTool(r.server(t.Server, c.at), call.Digest{}, t.Tool.Value, definition),
		Caller:    r.caller(t.Principal),
		Arguments: r.object("arguments", t.Arguments),
	}
	c.Time, c.Result, c.Preview = r.time(t.Time), r.object("result", t.Result), r.object("preview", t.Preview)
	r.readRecorded(&t.recordedTable, &c.Question)
	r.readPast(&t.acrossTable, &c.Question)
	c.settings, c.disk = r.settings(t.Settings), r.readFacts(t.Facts, r.disk)
	c.want, c.project = r.readExpectation(t, c.at), t.Projection != nil
	return c
}

// object reads a JSON object that is written as a table or as JSON text. It is absent if v is nil or faulty.
func (r *reader) object(key string, v *tomlfile.Value) jsontree.Value {
	if v == nil {
		return jsontree.Value{}
	}
	value := r.json(v)
	if value.Kind() == jsontree.String {
		var err error
		if value, err = jsontree.Parse(value.Text()); err != nil {
			r.errs.Addf(v.At, `%q cannot be read as JSON (%v): write a table, or JSON text such as '{"path": "a.txt"}'`, key, err)
		}
	}
	if value.Exists() && value.Kind() != jsontree.Object {
		r.errs.Addf(v.At, `%q is not an object: write a table, or JSON text such as '{"path": "a.txt"}'`, key)
	}
	return value
}

// json is absent if v has no JSON form, which is then reported.
func (r *reader) json(v *tomlfile.Value) jsontree.Value {
	known := len(r.errs)
	value, err := jsontree.Parse(v.JSON(nil, &r.errs))
	if err != nil && len(r.errs) == known {
		r.errs.Addf(v.At, "this value cannot be JSON (%v): make it simpler", err)
	}
	return value
}

func (r *reader) server(name text, at tomlfile.Position) string {
	names := r.cfg.ServerNames()
	switch {
	case len(names) == 0:
		return cmp.Or(name.Value, defaultServer)
	case name.IsSet():
		r.errs.OneOf("server", name, names...)
		return name.Value
	case len(names) > 1:
		r.errs.Addf(at, "the config has several servers, and the case names none: add one, such as server = %q", names[0])
	}
	return names[0]
}

func (r *reader) caller(v *tomlfile.Value) *call.Caller {
	if v == nil {
		return loader.Caller(r.cfg, call.LocalPrincipal)
	}
	if v.IsTable() {
		var t struct {
			Name   string   `toml:"name"`
			Scopes []string `toml:"scopes"`
			Groups []string `toml:"groups"`
		}
		v.Decode(&t, &r.errs)
		return call.NewCaller(cmp.Or(t.Name, call.LocalPrincipal), t.Scopes, t.Groups, "")
	}
	name := r.json(v).AsString()
	if name == "" {
		r.errs.Addf(v.At, `"principal" is neither a name nor a table: write "NAME", or { name = "NAME", scopes = [], groups = [] }`)
	} else if r.rule == nil {
		r.errs.OneOf("principal", text{Value: name, At: v.At}, r.cfg.PrincipalNames()...)
	}
	return loader.Caller(r.cfg, name)
}

func (r *reader) time(v *tomlfile.Value) time.Time {
	if v == nil {
		return defaultTime
	}
	if seconds, err := strconv.ParseInt(string(r.json(v).Raw()), 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	moment, ok := v.Time()
	if !ok {
		r.errs.Addf(v.At, `"time" is not one moment: give date, time and zone, as in 2030-12-31T23:59:59Z, or Unix seconds`)
	}
	return moment
}

func (r *reader) settings(v *tomlfile.Value) *config.PluginUse {
	if v == nil {
		return nil
	}
	if r.rule == nil {
		r.errs.Addf(v.At, "a config's rules have their own settings: remove these, or test the plugin in a file with policy")
		return nil
	}
	use := *r.rule.Policy
	parsed, err := config.ParsePluginUse(use.Name, r.dir, use.At, v)
	if err != nil {
		r.errs.Addf(v.At, "%s", strings.TrimPrefix(err.Error(), v.At.String()+": "))
		return nil
	}
	use.Settings, use.SettingsAt = parsed.Settings, parsed.SettingsAt
	return &use
}
