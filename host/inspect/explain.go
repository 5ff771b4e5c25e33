package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A Question names a call to explain.
type Question struct {
	Server    *config.Server
	Tool      string // the server's own name for it, or the listed one
	Principal string
	Arguments jsontree.Value
}

// An Explanation is a decision with all that led to it.
type Explanation struct {
	policy.Account
	// Hidden says that the caller is not shown the tool.
	Hidden bool `json:"hidden"`
	// Caveat, if set, says why the tool's real definition was not at hand.
	Caveat string `json:"caveat,omitzero"`
}

// Explain judges one call. It starts the server only to read the tool's definition, which policies may consult.
func Explain(ctx context.Context, cfg *config.Config, q Question, log *slog.Logger) (e Explanation, err error) {
	err = open(ctx, cfg, []*config.Server{q.Server}, log, func(rules *policy.Set, catalog *upstream.Catalog) {
		c := &call.Call{Caller: loader.Caller(cfg, q.Principal), Arguments: q.Arguments}
		var plan *policy.Plan
		if tool, caveat := findTool(catalog, q.Tool); tool != nil {
			c.Target, plan = tool.Target, gate.Plan(rules, tool)
		} else {
			c.Target, e.Caveat = call.NewTool(q.Server.Name, q.Server.Identity, q.Tool, jsontree.MustParse("{}")), caveat
			plan = rules.Plan(c.Target)
		}
		e.Account, e.Hidden = plan.Explain(ctx, &call.Question{Call: c, Time: time.Now()}), plan.Hidden(c.Caller)
	})
	return e, err
}

func findTool(catalog *upstream.Catalog, name string) (found *upstream.Tool, caveat string) {
	var names []string
	for _, tool := range catalog.Tools {
		if tool.Name == name {
			return tool, ""
		}
		if names = append(names, tool.Name); tool.Listed == name {
			found = tool
		}
	}
	if err := catalog.Servers[0].Err; err != nil {
		return found, fmt.Sprintf("judged with an empty definition of the tool, since the server is not running: %v", err)
	}
	return found, fmt.Sprintf("the server has no tool %q, so the gateway would refuse this call: %s", name, tomlfile.Suggest(name, names))
}
