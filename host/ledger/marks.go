package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// The types of event that concern marks. They name the rule and not the token, which a plugin may have chosen.
const (
	eventMarked   = "marked"
	eventUnmarked = "unmarked"
)

// Mark commits marks that the call with the given id gives its caller. After an error, nothing of the call may reach the caller.
func (l *Ledger) Mark(_ context.Context, c *call.Call, id string, marks []call.Mark) error {
	if len(marks) == 0 {
		return nil
	}
	return l.write(func(x *txn) error { return x.mark(c, id, marks) })
}

// mark logs a mark that is new. One that the caller carries already is only ever made to last longer. Both are flushed.
// Ends are rounded up to the second, so that a run of calls or of progress messages writes little.
func (x *txn) mark(c *call.Call, id string, given []call.Mark) error {
	if len(given) == 0 {
		return nil
	}
	principal := c.Caller.Principal
	carried, err := x.MarksOf(principal, x.now)
	if err != nil {
		return err
	}
	for _, g := range given {
		m := review.Mark{
			ID: x.MarkID(principal, g.Token), Principal: principal, Token: g.Token, Rule: g.Rule, Call: id, Server: c.Server, Tool: shorten(c.Name),
			Since: x.now, Expires: x.now.Add(time.Duration(g.Seconds) * time.Second).Truncate(time.Second).Add(time.Second),
		}
		switch i := slices.IndexFunc(carried, func(old review.Mark) bool { return old.ID == m.ID }); {
		case i >= 0 && !m.Expires.After(carried[i].Expires):
			continue
		case i >= 0:
			m.Since = cmp.Or(carried[i].Since, m.Since)
			carried[i] = m
		case len(carried) >= review.MaxMarks:
			return fmt.Errorf("rule %q would give the caller more than %d marks: clear some with `tollgate marks clear`, and make it give fewer", g.Rule, review.MaxMarks)
		default:
			if carried, err = append(carried, m), x.record(aboutMark(m, eventMarked)); err != nil {
				return err
			}
		}
		x.Tx.Flush()
		if err := x.PutMark(m); err != nil {
			return err
		}
	}
	return nil
}

func aboutMark(m review.Mark, eventType string) audit.Event {
	return audit.Event{
		Type: eventType, Call: m.Call, Principal: m.Principal, Server: m.Server, Tool: m.Tool, Rule: m.Rule,
		Details: call.Marshal(map[string]any{"mark": m.ID, "expires": m.Expires}),
	}
}

// Marks returns the marks that are in force, the next to end first.
func (l *Ledger) Marks(context.Context) ([]review.Mark, error) {
	return fetch(l, func(table review.Table) ([]review.Mark, error) { return table.Marks(l.now()) })
}

// ClearMark ends the mark whose id is or begins with id, if the reviewer meets the demands of the rules that its token triggers.
func (l *Ledger) ClearMark(_ context.Context, id string, v review.Vote, demands func(review.Mark) []review.Demand) (m review.Mark, err error) {
	if err := v.Check(); err != nil {
		return m, err
	}
	var refusal error // is committed, with its event
	err = l.write(func(x *txn) error {
		marks, err := x.Marks(x.now)
		if err == nil {
			m, err = review.FindMark(marks, id)
		}
		if err != nil {
			return err
		}
		e := signed(aboutMark(m, eventUnmarked), v)
		if refusal = m.CheckClearing(v, demands(m)); refusal != nil {
			e.Type, e.Code = audit.Refusal, cmp.Or(refusalCode(refusal), "not_clearable")
			return x.record(e)
		}
		x.Tx.Flush()
		return cmp.Or(x.record(e), x.DeleteMark(m.ID))
	})
	return m, cmp.Or(err, refusal)
}
