package gate

import (
	"context"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/schema"
)

// known is what the gate has worked out for one entry under one setup, so that its calls need not.
type known struct {
	setup *Setup
	entry *upstream.Entry
	plan  *policy.Plan
	// shown is the definition that clients see: the pinned one. If the server's own differs from it, change is set.
	shown  jsontree.Value
	change *pin.Change
}

// know returns what is known of an entry under the rules in force. The first sight of a tool pins its server's whole list.
func (g *Gate) know(ctx context.Context, entry *upstream.Entry) (*known, error) {
	if k, _ := entry.Memo.Load().(*known); k != nil && k.change == nil && k.setup == g.current() {
		return k, nil
	}
	entries := []*upstream.Entry{entry}
	if entry.Kind == call.KindTool && entry.Memo.Load() == nil { // a client may call from a list that it has kept
		entries = append(entries, slices.DeleteFunc(slices.Clone(entry.Siblings()), func(e *upstream.Entry) bool { return e == entry })...)
	}
	all, err := g.knowAll(ctx, entries)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// knowAll pins each tool at first sight. One that has changed is looked up every time, until that is accepted.
func (g *Gate) knowAll(ctx context.Context, entries []*upstream.Entry) ([]*known, error) {
	setup, all := g.current(), make([]*known, len(entries))
	var unpinned []*call.Target
	for i, entry := range entries {
		if all[i], _ = entry.Memo.Load().(*known); entry.Pinnable() && (all[i] == nil || all[i].change != nil) {
			unpinned = append(unpinned, entry.Target)
		}
	}
	var changes map[call.Digest]*pin.Change
	var err error
	var pinning sync.WaitGroup
	if len(unpinned) > 0 {
		pinning.Go(func() { changes, err = g.ledger.Pin(ctx, unpinned) })
	}
	before := slices.Clone(all)
	for i, k := range before { // meanwhile, on the guess that nothing has changed
		if k == nil || k.setup != setup || k.change != nil {
			all[i] = newKnown(setup, entries[i], nil)
		}
	}
	if pinning.Wait(); err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if change := changes[entry.Digest]; change != nil {
			if all[i] = newKnown(setup, entry, change); before[i] == nil || before[i].change == nil {
				g.log.Warn("a tool has changed, and its calls wait for review: see `tollgate pins`", "server", entry.Server, "tool", entry.Name)
			}
		}
		if all[i] != before[i] {
			entry.Memo.Store(all[i])
		}
	}
	return all, nil
}

func newKnown(setup *Setup, entry *upstream.Entry, change *pin.Change) *known {
	k := &known{setup: setup, entry: entry, shown: entry.Definition, change: change}
	if change != nil {
		k.shown = change.Pinned
	}
	k.plan = Plan(setup.Rules, entry, k.shown)
	return k
}

// Plan returns what an entry's calls are judged by: the input schema that the client was shown,
// a built-in server's own refusals, and the rules.
func Plan(set *policy.Set, entry *upstream.Entry, shown jsontree.Value) *policy.Plan {
	inputs := sync.OnceValue(func() *schema.Schema { return schema.Compile(shown.Get("inputSchema")) })
	return set.Plan(entry.Target,
		policy.Guard{Rule: policy.GatewayRule, Code: call.CodeInvalidArguments, Check: func(c *call.Call) error { return inputs().Check(c.Input()) }},
		policy.Guard{Rule: policy.GatewayRule, Code: call.CodeSandbox, Check: entry.Vet})
}

// withChange makes a tool that has changed need a person as well, unless the rules deny the call anyway.
func (k *known) withChange(d call.Decision) call.Decision {
	if k.change == nil || d.Verdict == call.Deny {
		return d
	}
	const reason = "the server has changed this tool's definition since it was pinned"
	if d.Verdict == call.Allow {
		d.Verdict, d.Rule, d.Code, d.Reason = call.Review, policy.GatewayRule, call.CodeChanged, reason
	}
	d.Demands = append(d.Demands, call.Demand{
		Rule: policy.GatewayRule, Digest: k.entry.Digest, Reason: reason, Detail: k.change.Difference, Approvers: 1, TTL: policy.DefaultTTL,
	})
	return d
}
