package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

const approvedCall = 10

// fillLog appends events until the log has size of them, a millisecond apart. The calls are numbered.
func (s *site) fillLog(size int64, start time.Time) error {
	key, err := keys.Load(filepath.Join(s.home, "state", "key"))
	if err != nil {
		return err
	}
	db, err := store.Open(filepath.Join(s.home, "state", "tollgate.db"))
	if err != nil {
		return err
	}
	w, n := audit.NewWriter(key), 0
	for err == nil && w.Head().Seq < size {
		err = db.Write(func(tx store.Tx) error {
			err := w.Begin(tx)
			for range 2000 {
				for _, e := range eventsOfCall(n) {
					if e.Time = start.Add(time.Duration(w.Head().Seq) * time.Millisecond); err == nil && w.Head().Seq < size {
						err = w.Append(&e)
					}
				}
				n++
			}
			return errors.Join(err, w.End(tx))
		})
	}
	return errors.Join(err, db.Close())
}

func callID(n int) string { return fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15) }

func eventsOfCall(n int) []audit.Event {
	id := callID(n)
	decision := audit.Event{
		Type: audit.Decision, Call: id, Principal: fmt.Sprint("agent", n%8), Kind: "tool", Server: "files", Tool: fmt.Sprint("tool", n%64),
		Verdict: "allow", Rule: "work inside the project", Code: call.CodePolicy, Digest: call.DigestOf([]byte(id)).String(), RuleSet: strings.Repeat("5e", 32),
	}
	outcome := audit.Event{Type: audit.Outcome, Call: id, Outcome: call.Executed}
	if n != approvedCall {
		return []audit.Event{decision, outcome}
	}
	decision.Request, outcome.Request, decision.Tool = "r10", "r10", "tool1" // which this principal calls at no other time
	held := decision
	held.Verdict, held.Tool = "review", "tool36"
	return []audit.Event{held, {Type: audit.Approval, Request: "r10", Reviewer: "ana"}, decision, outcome}
}
