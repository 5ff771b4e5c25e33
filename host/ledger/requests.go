package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const defaultLimit = 100

// Pending returns the requests that wait for a person, oldest first, without their arguments and previews.
func (l *Ledger) Pending(ctx context.Context) ([]review.Request, error) {
	ids, err := l.pendingIDs()
	if err != nil {
		return nil, err
	}
	return l.list(ctx, ids, review.Filter{States: []review.State{review.Pending}})
}

// CountPending returns how many requests wait for a person.
func (l *Ledger) CountPending() (int, error) {
	ids, err := l.pendingIDs()
	return len(ids), err
}

func (l *Ledger) pendingIDs() ([]string, error) {
	return fetch(l, func(table review.Table) ([]string, error) { return table.Pending(l.now()) })
}

// Requests returns the requests that f picks, newest first, without their arguments and previews.
func (l *Ledger) Requests(ctx context.Context, f review.Filter) (requests []review.Request, err error) {
	limit := cmp.Or(max(f.Limit, 0), defaultLimit)
	for more := true; more && len(requests) < limit; more = f.Before > 0 {
		var ids []string
		err := l.read(func(table review.Table) (err error) {
			ids, f.Before, err = table.Page(f)
			return err
		})
		if err != nil {
			return nil, err
		}
		page, err := l.list(ctx, ids, f)
		if err != nil {
			return nil, err
		}
		requests = append(requests, page...)
	}
	return requests[:min(limit, len(requests))], nil
}

// list leaves out any request that was tampered with. It reads a few at a time, since waiters share its connection.
func (l *Ledger) list(ctx context.Context, ids []string, f review.Filter) (requests []review.Request, err error) {
	for few := range slices.Chunk(ids, 64) {
		err := l.read(func(table review.Table) error {
			for _, id := range few {
				r, err := l.current(table, id)
				if errors.Is(err, review.ErrDamaged) {
					continue
				} else if err != nil {
					return err
				}
				if f.Picks(r) {
					requests = append(requests, *r)
				}
			}
			return nil
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// current returns a request that is known to exist, in the state that the next write would find it in.
func (l *Ledger) current(table review.Table, id string) (*review.Request, error) {
	r, err := table.Get(id)
	if r == nil || err != nil {
		return nil, cmp.Or(err, review.ErrDamaged)
	}
	used, err := l.notes.used(r)
	if now := l.now(); used {
		r.End(review.Void, now)
	} else if r.Due(now) && r.Open() {
		r.Age(now)
	}
	return r, err
}

// Request returns the request whose id is or begins with id, with its arguments and preview while it is open.
func (l *Ledger) Request(_ context.Context, id string) (review.Request, error) {
	var r *review.Request
	var refusal error
	err := l.read(func(table review.Table) error {
		if id, refusal = table.Find(id); refusal == nil {
			r, refusal = l.current(table, id)
		}
		if refusal == nil {
			refusal = cmp.Or(table.LoadArguments(r), table.LoadAnalysis(r))
		}
		return nil
	})
	if err := cmp.Or(err, refusal); err != nil {
		return review.Request{}, err
	}
	return *r, nil
}

// Stored is a request as its own principal may know it. Only its Kind, Server, Tool and Arguments are meant for the agent.
type Stored struct {
	review.Request
	// End is how the request ended, with the answer if that is kept. If it is nil, the request is open: see Join.
	// An open request has no Arguments only if it asked nobody and is running.
	End *Admission
}

// Stored returns a principal's request by its whole id. Another principal's is review.ErrNotFound, like one that does not exist.
// Handing out the outcome of a call is logged.
func (l *Ledger) Stored(_ context.Context, principal, id string) (s Stored, err error) {
	err = l.write(func(x *txn) error {
		s = Stored{}
		r, err := x.load(id)
		if r == nil || err != nil || r.Principal != principal {
			return err
		}
		if r.Open() {
			if err = x.LoadArguments(r); err == nil {
				s.Request = *r
			} else if errors.Is(err, review.ErrDamaged) {
				return nil
			}
			return err
		}
		answer, err := x.Answer(r, x.now)
		end := ending(r, answer)
		if s = (Stored{*r, &end}); err != nil || !r.Started() {
			return err
		}
		e := about(r, audit.Shared, end.Notice.Code)
		e.Outcome = end.Notice.Outcome
		return x.record(e)
	})
	if err == nil && s.ID == "" {
		err = fmt.Errorf("%w as %q", review.ErrNotFound, shorten(id))
	}
	if err != nil {
		return Stored{}, err
	}
	return s, nil
}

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
