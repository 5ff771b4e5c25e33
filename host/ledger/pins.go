package ledger

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func pinsOf(t review.Table) pin.Table { return pin.Table{Tx: t.Tx, Key: t.Key} }

func (x *txn) pins() pin.Table { return pinsOf(x.Table) }

// Pin pins each tool at first sight, and returns those whose definition is not an accepted one, by their Digest.
// It writes only if it sees something new, and then in one transaction.
func (l *Ledger) Pin(_ context.Context, targets []*call.Target) (changes map[call.Digest]*pin.Change, err error) {
	changes = map[call.Digest]*pin.Change{}
	var unseen []*call.Target
	var unseenVersions []pin.Version
	err = l.read(func(requests review.Table) error {
		table, versions := pinsOf(requests), make([]pin.Version, len(targets))
		for i, target := range targets {
			versions[i] = table.Version(target)
		}
		survey, err := table.Survey(versions)
		for i := 0; i < len(targets) && err == nil; i++ {
			if target, state := targets[i], survey.State(versions[i]); state == pin.Changed {
				changes[target.Digest], err = table.Change(versions[i], state, target.Definition)
			} else if state != pin.Accepted {
				unseen, unseenVersions = append(unseen, target), append(unseenVersions, versions[i])
			}
		}
		return err
	})
	if err == nil && len(unseen) > 0 {
		err = l.write(func(x *txn) error { return x.pin(unseen, unseenVersions, changes) })
	}
	if err != nil {
		return nil, err
	}
	return changes, nil
}

// pin looks at each target again, since another process may have been first.
func (x *txn) pin(targets []*call.Target, versions []pin.Version, changes map[call.Digest]*pin.Change) error {
	table, quota, first := x.pins(), pin.Quota{}, map[string][]string{}
	survey, err := table.Survey(versions)
	if err != nil {
		return err
	}
	for i, target := range targets {
		v, state := versions[i], survey.State(versions[i])
		if state == pin.NewTool || state == pin.NewVersion {
			if state, err = x.remember(v, state, target.Definition.Raw(), quota); state == pin.Accepted {
				first[v.Server] = append(first[v.Server], shorten(v.Tool))
			}
			survey.Note(v, state)
		}
		if delete(changes, target.Digest); err == nil && state != pin.Accepted {
			changes[target.Digest], err = table.Change(v, state, target.Definition)
		}
		if err != nil {
			return err
		}
	}
	if len(first) == 0 {
		return nil
	}
	return x.record(audit.Event{Type: audit.Pinned, Details: call.Marshal(first)})
}

// remember stores a definition that is new, if its server has room, and returns its state after that.
func (x *txn) remember(v pin.Version, state pin.State, definition []byte, quota pin.Quota) (pin.State, error) {
	if room, err := quota.Take(x.pins(), v, definition); !room {
		return state, err
	}
	x.Tx.Flush()
	if state == pin.NewTool {
		return pin.Accepted, x.pins().Put(v, pin.Accepted, x.log.Head().Seq, definition)
	}
	if err := x.record(aboutPin(v, audit.Changed)); err != nil {
		return state, err
	}
	return pin.Changed, x.pins().Put(v, pin.Changed, x.log.Head().Seq, definition)
}

func aboutPin(v pin.Version, eventType string) audit.Event {
	return audit.Event{Type: eventType, Kind: call.KindTool, Server: v.Server, Tool: shorten(v.Tool), Digest: v.ID}
}

// Changes returns the changed definitions that nobody has accepted.
func (l *Ledger) Changes(context.Context) ([]*pin.Change, error) {
	return fetch(l, func(table review.Table) ([]*pin.Change, error) { return pinsOf(table).Changes() })
}

// Accept accepts all of the given changes or none. It also approves the requests that waited for nothing else,
// and returns their ids. Were those void instead, each of the identical calls that had joined one would run.
func (l *Ledger) Accept(_ context.Context, changes []*pin.Change, who review.Reviewer, reason string) (approved []string, err error) {
	vote := review.Vote{Reviewer: who, Reason: reason}
	if err := vote.Check(); err != nil {
		return nil, err
	}
	err = l.write(func(x *txn) (err error) {
		x.Tx.Flush()
		accepted := map[string]bool{}
		for _, c := range changes {
			e := aboutPin(c.Version, audit.Accepted)
			e.Reviewer, e.Reason = who.Name, reason
			if err := x.record(e); err != nil {
				return err
			}
			if err := x.pins().Accept(c.Version, x.log.Head().Seq); err != nil {
				return err
			}
			accepted[c.ID] = true
		}
		approved, err = x.release(accepted, vote)
		return err
	})
	return approved, err
}

func (x *txn) release(accepted map[string]bool, vote review.Vote) (approved []string, err error) {
	vote = vote.Dated(x.Key, x.now)
	ids, err := x.Pending(x.now)
	for _, id := range ids {
		r, err := x.load(id)
		if err != nil {
			return nil, err
		}
		if r == nil || !accepted[r.Definition] || r.Approve(vote) != nil {
			continue // a reviewer's own request still needs somebody else
		}
		if err := x.change(r, signed(about(r, audit.Approval, call.Code(r.State)), vote)); err != nil {
			return nil, err
		}
		approved = append(approved, id)
	}
	return approved, err
}
