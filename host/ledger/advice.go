package ledger

import (
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
)

// Advisable reports whether a has permitted the first round of t's call on the word of the rules or a grant.
func (t *Ticket) Advisable(a Admission) bool {
	return a.Permit != nil && t.round == nil && a.Notice.Code != CodeApproved
}

// RecordTrial logs what the provider of a rule in monitor mode said of a call, which did not wait for that.
func (l *Ledger) RecordTrial(id string, c *call.Call, advice call.Advice) error {
	e := audit.Event{Type: "trial", Call: id, Principal: c.Caller.Principal, Kind: c.Kind, Server: c.Server, Tool: c.Name, Advice: []call.Advice{advice}}
	return l.write(func(x *txn) error { return x.record(e) })
}
