package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const maxStoredRules = 200

// A Source is a stored policy as its proposer wrote it. Nothing in it is trusted.
type Source struct {
	// Name is path@version.
	Name    string
	Text    string
	Modules []Module
	// Ratified lets rules name what the file no longer has. They then select nothing, or wait for a reviewer who is not there.
	// Were that an error, a stored rule could keep a principal or a reviewer from being removed.
	Ratified bool
}

// A Module is a file that comes with a stored policy, and the text of its .sig file.
type Module struct {
	Name       string `json:"name"`
	Binary     []byte `json:"wasm"`
	Signatures string `json:"signatures,omitzero"`
}

// A Policy is a checked Source.
type Policy struct {
	Description, Severity string
	ActiveFrom, ExpiresAt time.Time // zero if unset
	Rules                 []*Rule
}

type policyTable struct {
	Description string                      `toml:"description"`
	Severity    text                        `toml:"severity"`
	ActiveFrom  *tomlfile.Value             `toml:"active_from"`
	ExpiresAt   *tomlfile.Value             `toml:"expires_at"`
	Rules       []tomlfile.Field[ruleTable] `toml:"rules"`
}

// ReadPolicy reads a stored policy's rules as it would the file's. They get nothing of the gateway's: no variable, no file,
// no table under [plugins], and no way to send arguments elsewhere.
func (c *Config) ReadPolicy(source Source) (*Policy, error) {
	root, err := tomlfile.Parse(source.Name, []byte(source.Text))
	if err != nil {
		return nil, err
	}
	l := *c.Stored.file
	l.Config, l.source, l.ruleLines = l.WithRules(), &source, map[string]int{}
	var t policyTable
	root.Decode(&t, &l.errs)
	p := &Policy{Description: t.Description, Severity: cmp.Or(t.Severity.Value, "low"), ActiveFrom: l.moment(t.ActiveFrom), ExpiresAt: l.moment(t.ExpiresAt)}
	l.errs.OneOf("severity", text{Value: p.Severity, At: t.Severity.At}, "low", "medium", "high", "critical")
	if !p.ExpiresAt.IsZero() && !p.ExpiresAt.After(p.ActiveFrom) {
		l.errs.Addf(t.ExpiresAt.At, "the policy would expire before it began: put expires_at after active_from")
	}
	if n := len(t.Rules); len(l.errs) == 0 && (n == 0 || n > maxStoredRules) {
		return nil, Position{File: source.Name}.Errorf("the policy has %d rules: give it from 1 to %d [[rules]]", n, maxStoredRules)
	}
	if source.Ratified {
		l.defineAll(t.Rules)
	}
	for i, entry := range t.Rules {
		if l.keepsArguments(entry.Value) {
			l.addRule(i+1, entry)
		}
	}
	for _, r := range l.Rules {
		if path, _, _ := strings.Cut(source.Name, "@"); r.Limit != nil {
			r.Limit.Name = path + "@: " + r.Name // so that a new version does not start it from zero
		}
		r.Stored, r.Name = source.Name, source.Name+": "+r.Name
	}
	p.Rules = l.Rules
	return p, l.errs.Err()
}

func (l *loader) keepsArguments(t ruleTable) bool {
	at := cmp.Or(t.Projection.At, t.Provider.At)
	if at.Line > 0 {
		l.errs.Addf(at, "a stored rule cannot have a projection or a provider, by which arguments would leave the gateway: put that rule in the config")
	}
	return at.Line == 0
}

// defineAll takes each name that the rules use as defined.
func (l *loader) defineAll(rules []tomlfile.Field[ruleTable]) {
	l.servers, l.callers, l.holders, l.RoleGroups = map[string]bool{}, map[string]bool{}, map[string]int{}, map[string][]string{"": nil}
	for _, entry := range rules {
		for _, name := range entry.Value.Servers.Value {
			l.servers[name.Value] = true
		}
		for _, name := range entry.Value.Principals.Value {
			l.callers[name.Value] = true
		}
		l.holders[entry.Value.Review.Value.Role.Value] = countless
	}
}

// moment takes only a time with its offset, which means the same to every gateway.
func (l *loader) moment(v *tomlfile.Value) time.Time {
	if v == nil {
		return time.Time{}
	}
	t, ok := v.Time()
	if !ok || t.Year() < 2000 || t.Year() > 9000 {
		l.errs.Addf(v.At, "this is not a time with its offset, from the year 2000 on: write it as 2030-12-31T23:59:59Z")
	}
	return t.UTC().Truncate(time.Microsecond)
}

var moduleName = regexp.MustCompile(`^(?:\./)?(\w[\w.-]{0,90}\.(?:wasm|t?gz))$`)

// attached resolves a stored rule's plugin: a standard one, or a module that came with the policy.
func (l *loader) attached(ref text, x *expander) PluginUse {
	if strings.HasPrefix(strings.ToLower(ref.Value), standardPrefix) {
		use := l.locate(ref, x)
		use.Facts = l.Stored.Facts
		if use.Entry == "paths" && !l.source.Ratified && !slices.Contains(use.Facts, "path") {
			l.errs.Addf(ref.At, `std/paths looks at the gateway's disk, which a stored rule cannot grant itself: add facts = ["path"] under [stored] in the config`)
		}
		return use
	}
	file, entry := cutEntry(ref)
	match := moduleName.FindStringSubmatch(file)
	if match == nil {
		l.errs.Addf(ref.At, `a stored rule cannot use the gateway's files or [plugins]: write "std/NAME", or "./NAME.wasm" for a module that comes with the policy`)
		return PluginUse{}
	}
	i := slices.IndexFunc(l.source.Modules, func(m Module) bool { return m.Name == match[1] })
	if i < 0 {
		l.errs.Addf(ref.At, "the module %q did not come with the policy: attach it", match[1])
		return PluginUse{}
	}
	return PluginUse{Entry: entry, Attached: &l.source.Modules[i]}
}

// ModuleNames returns the modules that a stored policy's text names. ReadPolicy reports what is wrong with the text.
func ModuleNames(policy string) []string {
	root, err := tomlfile.Parse("", []byte(policy))
	if err != nil {
		return nil
	}
	var t policyTable
	root.Decode(&t, new(tomlfile.Errors))
	found := map[string]bool{}
	for _, rule := range t.Rules {
		file, _ := cutEntry(rule.Value.Policy)
		if match := moduleName.FindStringSubmatch(file); match != nil {
			found[match[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}
