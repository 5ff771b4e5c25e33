package analyst

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const (
	maxString         = 600
	maxMasked         = 1 << 20
	maxProjectedBytes = 32 << 10
)

var (
	redacted = jsontext.Value(`"[redacted]"`)
	tooLarge = jsontext.Value(`"[too large to show]"`)
)

// A brief is all that the model is sent. A policy's reason and risk may quote arguments, so they stay out.
type brief struct {
	Kind        string             `json:"kind"`
	Server      string             `json:"server"`
	Tool        jsontext.Value     `json:"tool"`
	HeldBy      []terms            `json:"held_by"`
	Projections []audit.Projection `json:"projections"`
}

type terms struct {
	Rule      string   `json:"rule"`
	Roles     []string `json:"roles"`
	Approvers int      `json:"approvers"`
}

func (a *Analyst) brief(ctx context.Context, r *review.Request) brief {
	b := brief{Kind: r.Kind, Server: r.Server, Tool: a.show(ctx, call.Marshal(r.Tool))}
	for _, d := range r.Demands {
		b.HeldBy = append(b.HeldBy, terms{d.Rule, d.Roles, d.Approvers})
	}
	room := maxProjectedBytes
	for _, p := range r.Projections {
		if p.Value = a.show(ctx, p.Value); len(p.Value) > room {
			p.Value = tooLarge
		}
		room -= len(p.Value)
		b.Projections = append(b.Projections, p)
	}
	return b
}

// show masks before it cuts, since half a secret no longer looks like one.
func (a *Analyst) show(ctx context.Context, value []byte) jsontext.Value {
	if len(value) > maxMasked {
		return tooLarge
	}
	masked, err := jsontree.Parse(a.mask(ctx, value))
	if err != nil {
		return redacted
	}
	var shown []byte
	done := 0
	for v := range masked.Walk() {
		if text := v.AsString(); len(text) > maxString {
			shown = jsontree.AppendQuote(append(shown, masked.Raw()[done:masked.Start(v)]...), cut(text, maxString))
			done = masked.Start(v) + len(v.Raw())
		}
	}
	return append(shown, masked.Raw()[done:]...)
}

// mask returns a JSON value without its secrets. What cannot be masked, such as a member's name, takes all of it along.
func (a *Analyst) mask(ctx context.Context, value []byte) []byte {
	c := &call.Call{Target: call.NewTool("analyst", call.Digest{}, "analyst", jsontree.MustParse("{}")), Caller: call.NewCaller("analyst", nil, nil, "")}
	// Below structuredContent, no name has a meaning of its own to the scanner.
	result := call.Marshal(map[string][]jsontext.Value{"structuredContent": {value}})
	screened, err := jsontree.Parse(a.secrets.Plan(c.Target).Screen(ctx, call.Question{Call: c}, result, false).JSON)
	if err != nil {
		return redacted
	}
	return screened.Get("structuredContent").First().Raw()
}
