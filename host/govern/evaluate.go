package govern

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// ErrUnloaded stands for a fault of the config's own rules, whose message may quote a secret setting.
var ErrUnloaded = errors.New("the rules could not be loaded: `tollgate check` says why")

// A Question is a call that is not made.
type Question struct {
	// Server may be left out if the config has one.
	Server    string         `json:"server,omitzero"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Tokens tag the call, as if a rule of the file had given them.
	Tokens []string `json:"tokens,omitempty"`
	// Proposal, if set, names one to take as ratified and begun.
	Proposal string `json:"proposal,omitzero"`
}

// An Evaluation is what the rules say of a Question.
type Evaluation struct {
	Verdict call.Verdict `json:"verdict"`
	// Policy is the stored policy whose rule decided, if one did.
	Policy string         `json:"matched_policy,omitzero"`
	Rule   string         `json:"rule"`
	Code   call.Code      `json:"code"`
	Reason string         `json:"reason"`
	Review []policy.Terms `json:"review,omitempty"`
	call.Guidance
	// FailSafe says that the verdict is the config's default.
	FailSafe bool `json:"fail_safe"`
}

// Evaluate judges a call by the file's rules and the stored ones. It starts no server, so the tool's definition is empty.
func (d Desk) Evaluate(ctx context.Context, caller *call.Caller, q Question) (Evaluation, error) {
	return d.evaluate(ctx, caller, q, func(*policy.Rule) bool { return true })
}

// EvaluateChange is Evaluate by the rules with triggers alone: it says what a change's tokens call for.
func (d Desk) EvaluateChange(ctx context.Context, caller *call.Caller, q Question) (Evaluation, error) {
	return d.evaluate(ctx, caller, q, func(r *policy.Rule) bool { return len(r.Triggers) > 0 })
}

func (d Desk) evaluate(ctx context.Context, caller *call.Caller, q Question, consulted func(*policy.Rule) bool) (e Evaluation, err error) {
	c, err := d.call(caller, q)
	if err := cmp.Or(err, checkTokens(q.Tokens)); err != nil {
		return e, err
	}
	err = d.withRules(ctx, q.Proposal, func(all *policy.Set) error {
		rules := *all
		rules.Rules = slices.DeleteFunc(slices.Clone(all.Rules), func(r *policy.Rule) bool { return !consulted(r) })
		plan, question := rules.Plan(c.Target), &call.Question{Call: c, Time: time.Now(), Tokens: q.Tokens}
		if plan.Previews() {
			question.Preview = call.PreviewToCome
		}
		decision, _ := plan.Poll(ctx, question, false)
		if decision.Basis != nil {
			if question.Past, err = d.Ledger.Past(ctx, c, decision.Basis); err != nil {
				return err
			}
			decision, _ = plan.Poll(ctx, question, false)
		}
		a := policy.NewAccount(decision, nil)
		e = Evaluation{Verdict: a.Verdict, Rule: a.Rule, Code: a.Code, Reason: a.Reason, Review: a.Review, Guidance: a.Guidance, FailSafe: a.Code == call.CodeNoMatch}
		if i := slices.IndexFunc(rules.Rules, func(r *policy.Rule) bool { return r.Name == a.Rule }); i >= 0 {
			e.Policy = rules.Rules[i].Stored
		}
		return nil
	})
	return e, err
}

// withRules gives use the rules that are in force, or would be with a proposal.
func (d Desk) withRules(ctx context.Context, proposal string, use func(*policy.Set) error) error {
	if d.Rules != nil && proposal == "" {
		return use(d.Rules)
	}
	cfg, err := loader.AddStored(d.Ledger, d.Config, proposal)
	if err != nil {
		return err
	}
	err = d.load(ctx, cfg, use)
	if _, ok := errors.AsType[*tomlfile.Error](err); ok {
		return ErrUnloaded
	}
	return err
}

func (d Desk) call(caller *call.Caller, q Question) (*call.Call, error) {
	names := slices.DeleteFunc(d.Config.ServerNames(), func(name string) bool { return name == config.OwnServer })
	if q.Server == "" && len(names) != 1 {
		return nil, invalid("the config has %d servers: name one", len(names))
	} else if q.Server == "" {
		q.Server = names[0]
	}
	server, err := d.Config.Server(q.Server)
	if err != nil {
		return nil, invalid("%v", err)
	} else if strings.TrimSpace(q.Tool) == "" {
		return nil, invalid("no tool is named: give the server's own name for one")
	}
	c := &call.Call{Target: call.NewTool(server.Name, server.Identity, q.Tool, jsontree.MustParse("{}")), Caller: caller}
	if c.Arguments, err = call.ParseObject([]byte(cmp.Or(string(q.Arguments), "{}"))); err != nil {
		return nil, invalid(`the arguments are %v: write them as {"name": "value"}`, err)
	}
	return c, nil
}

// A Match is an active policy that some tokens would trigger.
type Match struct {
	Policy   string   `json:"policy"`
	Triggers []string `json:"matched_triggers"`
	Severity string   `json:"severity"`
	// Required has the pointers that its triggered std/require rules ask for.
	Required []string `json:"required_fields"`
}

// CheckTokens returns each active policy with an enforced rule that has one of the tokens as a trigger, whatever its tools.
func (d Desk) CheckTokens(tokens []string) (matches []Match, err error) {
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	err = d.read(func(t stored.Table, set stored.Set) error {
		active, _ := set.InForce(t.Now)
		for _, v := range active {
			m := Match{Policy: v.Name, Severity: v.Severity}
			for _, rule := range d.rulesOf(v) {
				matched := rule.Triggered(tokens)
				if matched == nil || rule.Monitor {
					continue
				}
				if m.Triggers = append(m.Triggers, matched...); rule.Policy != nil && rule.Policy.Standard && rule.Policy.Entry == "require" {
					for pointer := range jsontree.MustParse(string(rule.Policy.Settings)).Get("arguments").Children() {
						m.Required = append(m.Required, pointer.AsString())
					}
				}
			}
			if m.Triggers != nil {
				slices.Sort(m.Triggers)
				slices.Sort(m.Required)
				m.Triggers, m.Required = slices.Compact(m.Triggers), slices.Compact(m.Required)
				matches = append(matches, m)
			}
		}
		return nil
	})
	return matches, err
}
