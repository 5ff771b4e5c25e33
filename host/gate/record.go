package gate

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// records reports whether the call is to be kept for replay, which it is once: a later round, or a resume, is the same call.
func (p *passage) records() bool {
	r := p.request
	if p.target.setup.Replay.Keep == 0 || !p.isPreview && (r.recorded || r.State != "" || r.joins != "") {
		return false
	}
	r.recorded = r.recorded || !p.isPreview
	return true
}

// record keeps for replay how q, whose witness is a tape, was last judged.
func (k *known) record(q *call.Question, id string) {
	take := replay.Take{ID: id, Question: q, Tape: q.Witness.(*replay.Tape), Rules: k.setup.Rules}
	if k.change != nil {
		take.Shown = k.shown
	}
	take.Vetoed = take.Tape.Denied() && k.entry.Vet(q.Call) != nil
	k.setup.Recorder.Add(k.setup.Replay, take)
}
