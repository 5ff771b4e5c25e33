package call

import (
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Question is a call as one round of judging sees it.
type Question struct {
	*Call
	Time time.Time
	// Tokens tag the call before any rule has.
	Tokens []string
	Past
	// Preview is the result of the tool's preview, or PreviewToCome. It is absent if the tool has none.
	Preview jsontree.Value
	// Result is what the upstream sent back, when that is being screened.
	Result jsontree.Value
	// Witness is nil unless the call is being recorded or replayed.
	Witness Witness
}

// PreviewToCome stands for a preview that has not run yet. A policy that asks for it has no vote until it has.
var PreviewToCome = jsontree.MustParse("null")

// A Witness sees what a decision rests on besides its Question, so that the decision can be made again.
type Witness interface {
	// Ask answers a plugin that was granted the fact. Find gives the real answer.
	Ask(name string, arg []byte, find func(arg []byte) ([]byte, error)) ([]byte, error)
	// Decided is told the decision of the rules alone.
	Decided(Decision)
}
