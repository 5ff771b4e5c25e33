package ledger

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Annotate keeps an analyst's notes beside a request that is still open. The log gets only their source,
// and the request does not change, so nobody who waits on it is woken.
func (l *Ledger) Annotate(_ context.Context, id string, notes review.Analysis) error {
	return l.write(func(x *txn) error {
		r, err := x.load(id)
		if r == nil || err != nil || !r.Open() {
			return err
		}
		if err := x.PutAnalysis(r, notes); err != nil {
			return err
		}
		return x.record(about(r, "analysis", call.Code(notes.Source)))
	})
}
