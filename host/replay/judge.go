package replay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/schema"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// maxKnown bounds a judge's memory, since resources and callers may be as many as the calls.
const maxKnown = 4096

// A judge replays one call at a time, into a report of its own.
type judge struct {
	rules   *policy.Set
	options Options
	report  Report

	marking  string
	markable []string

	targets map[targetKey]*target
	callers map[callerKey]*call.Caller
}

type (
	targetKey struct {
		kind, server, name, definition, schema string
		vetoed                                 bool
	}
	callerKey struct{ principal, client string }
)

type target struct {
	*call.Target
	plan *policy.Plan
}

func newJudge(rules *policy.Set, options Options) *judge {
	return &judge{
		rules: rules, options: options, marking: marking(rules), markable: markable(rules),
		targets: map[targetKey]*target{}, callers: map[callerKey]*call.Caller{},
	}
}

func (j *judge) replay(ctx context.Context, r *Record) {
	if r.Time.Before(j.options.Since) || ctx.Err() != nil {
		return
	}
	d, missing, err := j.decide(ctx, r)
	if err != nil {
		j.report.Damaged++
		return
	}
	j.report.add(r, d, missing, &j.options)
}

// decide returns the new decision on a call, or else what it would take to know that.
func (j *judge) decide(ctx context.Context, r *Record) (d call.Decision, missing []string, err error) {
	switch {
	case slices.Contains(j.options.Gone, r.Server):
		return call.Decision{Rule: policy.GatewayRule, Code: call.CodeUnknownTool, Reason: "the config has no such server"}, nil, nil
	case r.TooLarge:
		return d, []string{MissingArguments}, nil
	}
	t, err := j.target(r)
	if err != nil {
		return d, nil, err
	}
	q := &call.Question{Call: &call.Call{Target: t.Target, Caller: j.caller(r)}, Time: r.Time, Tokens: r.Tokens, Witness: &Playback{Facts: r.Facts}}
	if q.Arguments, err = jsontree.Parse([]byte(r.Arguments)); err != nil {
		return d, nil, err
	}
	if t.plan.Previews() {
		if q.Preview = call.PreviewToCome; r.Profile == string(t.plan.Profile.Digest[:]) {
			if q.Preview, err = jsontree.Parse([]byte(r.Preview)); err != nil {
				return d, nil, err
			}
		}
	}
	d, missing = j.weigh(ctx, r, t.plan, q)
	return d, missing, nil
}

// weigh judges q after the past that the record has, and after each that it leaves open.
func (j *judge) weigh(ctx context.Context, r *Record, plan *policy.Plan, q *call.Question) (call.Decision, []string) {
	if r.Marking == j.marking {
		q.Marks = r.Marks
	}
	d, missing := ask(ctx, plan, q)
	if d.Basis == nil {
		return d, missing
	}
	known, open := j.splitPast(r, d.Basis)
	if q.Past = known; known.Exceeded != nil {
		d, missing = ask(ctx, plan, q)
	}
	for _, s := range suppose(known, open) {
		q.Past = s.Past
		if other, lacks := ask(ctx, plan, q); (other.Verdict != d.Verdict || lacks != nil) && (missing == nil || len(s.missing) == 1) {
			missing = append(missing, s.missing...)
		}
	}
	slices.Sort(missing)
	return d, slices.Compact(missing)
}

// ask judges q. A rule that wants more than was recorded could have said anything, so then only another's denial settles it.
func ask(ctx context.Context, plan *policy.Plan, q *call.Question) (_ call.Decision, missing []string) {
	playback := q.Witness.(*Playback)
	if d := plan.Judge(ctx, q); playback.Missed == nil && q.Preview != call.PreviewToCome {
		return d, nil
	}
	d, votes := plan.Poll(ctx, q, false)
	for _, vote := range votes {
		switch {
		case vote.Monitor:
		case vote.Code == wasm.CodeFactFailed:
			for _, name := range playback.Missed {
				missing = append(missing, missingFact+name)
			}
		case vote.Code == call.CodeAwaitsPreview:
			missing = append(missing, MissingPreview)
		case vote.Verdict == call.Deny:
			return call.Decision{Rule: vote.Rule, Code: vote.Code, Reason: vote.Reason, Basis: d.Basis}, nil
		}
	}
	slices.Sort(missing)
	return d, slices.Compact(missing)
}

var errVetoed = errors.New("the built-in server refused this call when it was made")

func (j *judge) target(r *Record) (*target, error) {
	key := targetKey{r.Kind, r.Server, r.Name, r.Definition, r.Schema, r.Vetoed}
	if t := j.targets[key]; t != nil {
		return t, nil
	}
	definition, err := jsontree.Parse([]byte(r.Definition))
	shown := definition.Get("inputSchema")
	if err == nil && r.Schema != "" {
		shown, err = jsontree.Parse([]byte(r.Schema))
	}
	if err != nil {
		return nil, err
	}
	inputs := sync.OnceValue(func() *schema.Schema { return schema.Compile(shown) })
	guards := []policy.Guard{{Rule: policy.GatewayRule, Code: call.CodeInvalidArguments, Check: func(c *call.Call) error { return inputs().Check(c.Input()) }}}
	if r.Vetoed {
		guards = append(guards, policy.Guard{Rule: policy.GatewayRule, Code: call.CodeSandbox, Check: func(*call.Call) error { return errVetoed }})
	}
	for _, text := range []*string{&key.kind, &key.server, &key.name, &key.definition, &key.schema} {
		*text = strings.Clone(*text) // or it would keep its whole batch alive
	}
	t := &target{Target: call.NewTarget(key.kind, key.server, call.Digest{}, key.name, definition)}
	t.plan = j.rules.Plan(t.Target, guards...)
	if len(j.targets) == maxKnown {
		clear(j.targets)
	}
	j.targets[key] = t
	return t, nil
}

func (j *judge) caller(r *Record) *call.Caller {
	scopes, groups := r.Scopes, r.Groups
	if changed := j.options.Callers[r.Principal]; changed != nil {
		scopes, groups = changed.Scopes, changed.Groups
	}
	c := j.callers[callerKey{r.Principal, r.Client}]
	if c == nil || !slices.Equal(c.Scopes, scopes) || !slices.Equal(c.Groups, groups) {
		if len(j.callers) == maxKnown {
			clear(j.callers)
		}
		c = call.NewCaller(strings.Clone(r.Principal), cloneAll(scopes), cloneAll(groups), strings.Clone(r.Client))
		j.callers[callerKey{c.Principal, c.Client}] = c
	}
	return c
}

func cloneAll(texts []string) (copies []string) {
	for _, text := range texts {
		copies = append(copies, strings.Clone(text))
	}
	return copies
}
