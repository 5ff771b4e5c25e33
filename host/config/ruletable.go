package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

type ruleTable struct {
	Name          text                            `toml:"name"`
	Servers       texts                           `toml:"servers"`
	Tools         texts                           `toml:"tools"`
	Resources     texts                           `toml:"resources"`
	Prompts       texts                           `toml:"prompts"`
	Except        texts                           `toml:"except"`
	Principals    texts                           `toml:"principals"`
	Decision      text                            `toml:"decision"`
	Reason        text                            `toml:"reason"`
	Policy        text                            `toml:"policy"`
	Settings      *tomlfile.Value                 `toml:"settings"`
	Fuel          tomlfile.Field[uint64]          `toml:"fuel"`
	Review        tomlfile.Field[reviewTable]     `toml:"review"`
	Projection    tomlfile.Field[projectionTable] `toml:"projection"`
	RequireScopes texts                           `toml:"require_scopes"`
	Mode          text                            `toml:"mode"`
	On            texts                           `toml:"on"`
	Triggers      texts                           `toml:"triggers"`
	Limit         tomlfile.Field[limitTable]      `toml:"limit"`
	Tokens        texts                           `toml:"tokens"`
	Lasts         tomlfile.Field[time.Duration]   `toml:"lasts"`
	Fallback      *tomlfile.Value                 `toml:"fallback"`
	Provider      text                            `toml:"provider"`
}

type projectionTable struct {
	Plugin   text            `toml:"plugin"`
	Settings *tomlfile.Value `toml:"settings"`
}

// reservedRuleNames are those under which the gateway records decisions of its own.
var reservedRuleNames = []string{"default", "self-protection", "tollgate"}

func (l *loader) addRule(number int, entry tomlfile.Field[ruleTable]) {
	if entry.Faulty {
		return
	}
	t, x := entry.Value, l.expander()
	r := &Rule{Name: fmt.Sprintf("rule %d", number), At: entry.At}
	l.nameRule(r, t.Name)
	l.setSelectors(r, t)
	l.setVote(r, t, x)
	l.setReview(r, t.Review.Value)
	l.setStages(r, t)
	l.useProvider(r, t)
	l.setLimit(r, t)
	l.setTokens(r, t)
	l.setFallback(r, t)
	r.RequireScopes = values(l.list("require_scopes", t.RequireScopes))

	if p := t.Projection; p.Value.Plugin.IsSet() {
		r.Projection = l.usePlugin(p.Value.Plugin, p.Value.Settings, x)
	} else if p.IsSet() {
		l.errs.Addf(p.At, `the projection names no plugin: add one, such as plugin = "std/pick"`)
	}
	if fuel := l.fuel(t.Fuel); fuel > 0 {
		if r.Policy == nil && r.Projection == nil {
			l.errs.Addf(t.Fuel.At, "the rule has no policy or projection to spend fuel: remove fuel")
		}
		for _, use := range []*PluginUse{r.Policy, r.Projection} {
			if use != nil {
				use.Fuel = fuel
			}
		}
	}
	r.Digest, r.Err = r.digest(), x.unset.Err()
	l.Rules = append(l.Rules, r)
}

func (l *loader) nameRule(r *Rule, name text) {
	at := r.At
	if name.IsSet() {
		r.Name, at = name.Value, name.At
		l.checkName("rule", r.Name, at)
	}
	if slices.Contains(reservedRuleNames, strings.ToLower(strings.TrimSpace(r.Name))) {
		l.errs.Addf(at, "the gateway uses the rule name %q itself: choose another", r.Name)
	}
	if line, taken := l.ruleLines[r.Name]; taken {
		l.errs.Addf(at, "the rule on line %d is also named %q: give each its own name", line, r.Name)
	}
	l.ruleLines[r.Name] = r.At.Line
}

func (l *loader) setSelectors(r *Rule, t ruleTable) {
	for _, name := range l.list("servers", t.Servers) {
		if name.Value != OwnServer {
			lookUp(l, "server", name, l.servers)
		}
		r.Servers = append(r.Servers, name.Value)
	}
	for _, name := range l.list("principals", t.Principals) {
		if !l.FromIssuer(name.Value) {
			lookUp(l, "principal", name, l.callers)
		}
		r.Principals = append(r.Principals, name.Value)
	}
	r.Tools, r.Resources = l.patterns("tools", t.Tools), l.patterns("resources", t.Resources)
	r.Prompts, r.Except = l.patterns("prompts", t.Prompts), l.patterns("except", t.Except)
}

func (l *loader) patterns(key string, t texts) (all []Pattern) {
	for _, p := range l.list(key, t) {
		name, _, err := uri.Normalize(p.Value)
		if host, web := strings.CutSuffix(name, "*/"); web && strings.HasSuffix(p.Value, "*") {
			name = host + "*" // "https://*" is every URI of that scheme, and not only those with no path
		}
		if key == "resources" && err != nil {
			l.errs.Addf(p.At, "the pattern %q can match no resource: %v", p.Value, err)
		} else if strings.ContainsAny(p.Value, "?#") && (key == "resources" || key == "except" && strings.Contains(p.Value, ":")) {
			l.errs.Addf(p.At, "resources are matched without their query and fragment: take that out of %q, and let a policy read /uri", p.Value)
		}
		all = append(all, Pattern{p.Value, p.At, name})
	}
	return all
}

func (l *loader) setVote(r *Rule, t ruleTable, x *expander) {
	switch {
	case t.Decision.IsSet() && t.Policy.IsSet():
		l.errs.Addf(r.At, "the rule has both a decision and a policy: keep one, or split it into two rules")
	case t.Decision.IsSet():
		if r.Decision, r.Reason = call.Pass, t.Reason.Value; t.Decision.Value != "pass" {
			r.Decision = l.verdict(t.Decision)
		}
		if t.Settings != nil {
			l.errs.Addf(t.Settings.At, "a fixed decision reads no settings: put a policy in its place, or remove them")
		}
		if r.Decision >= call.Allow && t.Review.IsSet() && !t.Provider.IsSet() {
			l.errs.Addf(t.Review.At, `a rule that allows asks nobody: write decision = "review", or remove review`)
		}
	case t.Policy.IsSet():
		r.Policy = l.usePlugin(t.Policy, t.Settings, x)
		if t.Reason.IsSet() {
			l.errs.Addf(t.Reason.At, "a policy gives its own reason: remove this one")
		}
	default:
		l.errs.Addf(r.At, `the rule has no decision or policy: add decision = "deny", "review" or "allow", or policy = "PLUGIN"`)
	}
}

func (l *loader) setStages(r *Rule, t ruleTable) {
	r.Monitor = t.Mode.IsSet() && l.errs.OneOf("mode", t.Mode, "enforce", "monitor") && t.Mode.Value == "monitor"
	r.OnCall = !t.On.IsSet()
	r.SetStages(l.list("on", t.On), &l.errs)
	if r.OnResult && t.Decision.IsSet() {
		l.errs.Addf(t.On.At, "only a policy can screen a result: put one in place of the decision")
	}
}

// SetStages reads the items of a rule's `on`.
func (r *Rule) SetStages(on []text, errs *tomlfile.Errors) {
	for _, stage := range on {
		switch stage.Value {
		case "call", "arguments":
			r.OnCall = true
		case "result":
			r.OnResult = true
		default:
			errs.OneOf("stage", stage, "call", "result")
		}
	}
}
