package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

// A Question names a call to explain.
type Question struct {
	Server    *config.Server
	Kind      string
	Name      string // the server's own name for it, the listed one, or a URI
	Caller    *call.Caller
	Arguments jsontree.Value
	// Tokens, Past and Preview are supposed, since nothing runs and the store is not read.
	Tokens []string
	call.Past
	Preview jsontree.Value
}

// An Explanation is a decision with all that led to it.
type Explanation struct {
	policy.Account
	// Hidden says that the caller is not shown the tool.
	Hidden bool `json:"hidden"`
	// Caveat, if set, says why the tool's real definition was not at hand, or that its preview was not run.
	Caveat string `json:"caveat,omitzero"`
	// Down says that the server is not running, and Unknown that it has no such tool or prompt.
	Down, Unknown bool `json:"-"`
}

// Explain judges one call. It starts the server only to read the definition, which policies may consult.
func Explain(ctx context.Context, cfg *config.Config, q Question, log *slog.Logger) (e Explanation, err error) {
	f, name := rpc.FamilyOf(q.Kind), q.Name
	if f == rpc.Resources {
		var send string
		if name, send, err = uri.Normalize(name); err != nil {
			return e, err
		}
		q.Arguments = call.ResourceArguments(send)
	}
	err = open(ctx, cfg, []*config.Server{q.Server}, q.Caller.Principal, log, func(rules *policy.Set, view *upstream.View, statuses []upstream.Status) {
		c := &call.Call{Caller: q.Caller, Arguments: q.Arguments}
		var plan *policy.Plan
		if entry, caveat := find(f, view.Known(ctx, f), name, statuses[0]); entry != nil {
			c.Target, plan = entry.Target, gate.Plan(rules, entry, entry.Definition)
		} else {
			c.Target, e.Caveat = call.NewTarget(q.Kind, q.Server.Name, q.Server.Identity, name, jsontree.MustParse("{}")), caveat
			plan, e.Down, e.Unknown = rules.Plan(c.Target), statuses[0].Err != nil, statuses[0].Err == nil && caveat != ""
		}
		question := &call.Question{Call: c, Time: time.Now(), Tokens: q.Tokens, Past: q.Past, Preview: q.Preview}
		if plan.Previews() && !q.Preview.Exists() {
			question.Preview, e.Caveat = call.PreviewToCome, strings.TrimPrefix(e.Caveat+"; "+gate.PreviewNotRun, "; ")
		}
		d, votes := plan.Poll(ctx, question, true)
		if e.Account, e.Hidden = policy.NewAccount(d, votes), plan.Hidden(c.Caller); d.Basis != nil {
			e.Caveat = strings.TrimPrefix(e.Caveat+"; the caller's real marks and used limits were not looked up", "; ")
		}
		e.Caveat = gate.WithUnasked(e.Caveat, e.Account)
	})
	return e, err
}

func find(f *rpc.Family, catalog *upstream.Catalog, name string, status upstream.Status) (found *upstream.Entry, caveat string) {
	var names []string
	for _, item := range catalog.Items {
		if item.Name == name {
			return item.Entry, ""
		}
		if names = append(names, item.Name); item.Listed == name {
			found = item.Entry
		}
	}
	switch {
	case status.Err != nil:
		return found, fmt.Sprintf("judged with an empty definition of the %s, since the server is not running: %v", f.Kind, status.Err)
	case f == rpc.Resources:
		return found, "" // it need not be listed
	}
	return found, fmt.Sprintf("the server has no %s %q, so the gateway would refuse this call: %s", f.Kind, name, tomlfile.Suggest(name, names))
}
