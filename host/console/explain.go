package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

type trial struct {
	Server    string   `json:"server"`
	Tool      string   `json:"tool"`
	Kind      string   `json:"kind"`
	Principal string   `json:"principal"`
	Arguments string   `json:"arguments_text"`
	Tokens    []string `json:"tokens"`
	call.Past
}

func (t trial) question(cfg *config.Config) (q inspect.Question, err error) {
	q = inspect.Question{Kind: cmp.Or(t.Kind, call.KindTool), Name: t.Tool, Caller: loader.Caller(cfg, cmp.Or(t.Principal, call.LocalPrincipal)), Tokens: t.Tokens, Past: t.Past}
	if q.Arguments, err = call.ParseObject([]byte(cmp.Or(t.Arguments, "{}"))); err != nil {
		return q, fmt.Errorf(`the arguments are %w: write them as {"name": "value"}`, err)
	}
	switch q.Server, err = cfg.Server(t.Server); {
	case err != nil:
	case slices.ContainsFunc(t.Exceeded, func(name string) bool { return !slices.Contains(cfg.Limits(), name) }):
		err = fmt.Errorf("not all that is said to be exceeded is a rule with a limit: choose among %q", cfg.Limits())
	case q.Kind == call.KindResource:
		_, _, err = uri.Normalize(q.Name)
	case q.Kind != call.KindTool && q.Kind != call.KindPrompt:
		err = fmt.Errorf("%.100q is not a kind: give tool, resource or prompt", t.Kind)
	}
	return q, cmp.Or(err, cfg.CheckPrincipal(q.Caller.Principal), call.CheckTokens(t.Tokens), call.CheckTokens(t.Marks))
}

func (c *Console) explain(v *visit, t trial) (any, error) {
	cfg, err := loader.AddStored(c.ledger, c.door.Config(), "")
	if err != nil {
		return nil, err
	}
	q, err := t.question(cfg)
	if err != nil {
		return nil, errorf(http.StatusBadRequest, "%v", err)
	}
	c.surveyor.Lock()
	defer c.surveyor.Unlock()
	e, err := inspect.Explain(v.Context(), cfg, q, c.log)
	if err != nil {
		return nil, c.withheld(err)
	}
	if e.Down {
		e.Caveat = "judged with an empty definition, since the server is not running: `tollgate check` says why"
	}
	e.Caveat = strings.Trim(e.Caveat+"; "+c.pinCaveat(v.Context(), q), "; ")
	return explained(e), nil
}

type explanation struct {
	inspect.Explanation
	Rules  []policy.VoteSummary `json:"rules"`
	Stages []stage              `json:"stages"`
}

func explained(e inspect.Explanation) *explanation {
	var votes []policy.VoteSummary
	for _, r := range e.Rules {
		votes = append(votes, r.VoteSummary)
	}
	return &explanation{e, votes, stagesOf(e)}
}

func (c *Console) pinCaveat(ctx context.Context, q inspect.Question) string {
	changes, _ := c.ledger.Changes(ctx) // a caveat is no part of the decision
	if slices.ContainsFunc(changes, func(p *pin.Change) bool { return p.Server == q.Server.Name && p.Tool == q.Name }) {
		return "this tool has been seen to change, and a call to the changed one needs a person as well"
	}
	return ""
}

type stage struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Note   string `json:"note,omitzero"`
}

// stagesOf draws the path of a call as far as it gets.
func stagesOf(e inspect.Explanation) []stage {
	const tool, guards, rules, person, run = 0, 1, 2, 3, 4
	stages := []stage{{Name: "tool"}, {Name: "guards"}, {Name: "rules"}, {Name: "person"}, {Name: "run"}}
	at, status, note := run, "passed", ""
	switch {
	case e.Unknown:
		at, status, note = tool, "stopped", e.Caveat
	case e.Hidden:
		at, status, note = tool, "stopped", "hidden from this caller: "+e.Reason
	case e.Verdict == call.Deny && e.Rule == policy.GatewayRule || e.Code == call.CodeProtectedPath:
		at, status, note = guards, "stopped", e.Reason
	case e.Verdict == call.Deny:
		at, status, note = rules, "stopped", e.Reason
	case e.Verdict == call.Review:
		at, status, note = person, "held", e.Reason
	}
	for i := range stages {
		switch s := &stages[i]; {
		case i == at:
			s.Status, s.Note = status, note
		case i > at:
			s.Status = "unreached"
		case i == person:
			s.Status = "skipped"
		default:
			s.Status = "passed"
		}
	}
	return stages
}
