package harness

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/replay"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// recordedTable is the part of a case that lets it be exactly a call that was once made.
type recordedTable struct {
	Kind   text                          `toml:"kind"`
	Client string                        `toml:"client"`
	Asked  []tomlfile.Field[replay.Fact] `toml:"asked"`
}

func (r *reader) readRecorded(t *recordedTable, q *call.Question) {
	if t.Kind.IsSet() {
		r.errs.OneOf("kind", t.Kind, call.KindTool, call.KindResource, call.KindPrompt)
		q.Target = call.NewTarget(t.Kind.Value, q.Server, q.Identity, q.Name, q.Definition)
	}
	if t.Client != "" {
		q.Caller = call.NewCaller(q.Caller.Principal, q.Caller.Scopes, q.Caller.Groups, t.Client)
	}
	if len(t.Asked) == 0 {
		return
	}
	playback := new(replay.Playback)
	for _, fact := range t.Asked {
		r.errs.OneOf("fact", text{Value: fact.Value.Name, At: fact.At}, allFacts...)
		if _, err := jsontree.Parse([]byte(fact.Value.JSON)); err != nil {
			r.errs.Addf(fact.At, `"answer" cannot be read as JSON (%v): write text such as '{"real": "/srv/a.txt", "exists": true}'`, err)
		}
		playback.Facts = append(playback.Facts, fact.Value)
	}
	q.Witness = playback
}
