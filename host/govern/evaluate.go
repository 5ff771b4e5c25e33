package govern

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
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

func (d Desk) call(caller *call.Caller, q Question) (_ *call.Call, err error) {
	servers := slices.DeleteFunc(slices.Clone(d.Config.Servers), func(s *config.Server) bool {
		return s.Name != q.Server && (q.Server != "" || s.Name == config.OwnServer)
	})
	switch {
	case q.Server == "" && len(servers) != 1:
		return nil, invalid("the config has %d servers: name one", len(servers))
	case len(servers) == 0:
		return nil, invalid("the config has no server %.100q: choose one that it names", q.Server)
	case strings.TrimSpace(q.Tool) == "":
		return nil, invalid("no tool is named: give the server's own name for one")
	}
	c := &call.Call{Target: call.NewTool(servers[0].Name, servers[0].Identity, q.Tool, jsontree.MustParse("{}")), Caller: caller}
	if len(q.Arguments) == 0 {
		return c, nil
	}
	if c.Arguments, err = jsontree.Parse(q.Arguments); err != nil {
		return nil, invalid("the arguments cannot be read: %v", err)
	} else if c.Arguments.Kind() != jsontree.Object {
		return nil, invalid(`the arguments are not an object: write them as {"name": "value"}`)
	}
	return c, nil
}

func checkTokens(tokens []string) error {
	if len(tokens) > abi.MaxTokens || slices.ContainsFunc(tokens, func(t string) bool { return t == "" || len(t) > abi.MaxName }) {
		return invalid("give at most %d tokens, each of 1 to %d bytes", abi.MaxTokens, abi.MaxName)
	}
	return nil
}
