package gate

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// overtaken reports whether a reload replaced the call's server just before it could be sent. Such a call is judged anew,
// as if it had come a moment later, unless it is tied to the old server by an approval or an earlier round.
func (r *Request) overtaken(target *known, answer call.Answer) bool {
	n := answer.Notice
	return n != nil && n.Outcome == call.NotSent && n.Code != ledger.CodeApproved && r.State == "" && r.View.Replaced(target.entry)
}
