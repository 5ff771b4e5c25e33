package ledger

import (
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const voidReason = "the request is void, since its tool, rules, preview or reviewers changed or the database was restored: make the call again"

// RunningReason is the reason of a call that waits for a server, and not for a person.
const RunningReason = "the identical call is running now"

// join admits a call that r binds, which outranks an allow.
func (a *admission) join(r *review.Request) error {
	first := r.First()
	waiting := call.Notice{Verdict: call.Review, Rule: first.Rule, Code: CodeJoined, Reason: first.Reason}
	switch r.State {
	case review.Pending:
		if a.ticket.only != "" && a.decision.Preview == call.PreviewToCome {
			return a.tell(Waiting, r, waiting) // asking after a request is no reason to run its preview
		}
		if a.ticket.request == "" && a.needsPreview() {
			return nil
		}
		// Only a newcomer replaces a pending request, or two gateways with different rules would do so in turn for ever.
		if code := a.outdated(r); a.ticket.request == "" && code != "" {
			return a.replace(r, code)
		}
		return a.tell(Waiting, r, waiting)
	case review.Approved:
		if a.needsPreview() {
			return nil
		}
		if code := a.outdated(r); code != "" {
			return a.replace(r, code)
		}
		return a.reserve(r, approvalName(r), r.LastChance())
	case review.Executing:
		waiting.Reason = RunningReason
		return a.tell(Waiting, r, waiting)
	}
	answer, err := a.Table.Answer(r, a.now)
	if err != nil {
		return err
	}
	end := ending(r, answer)
	a.Answer, a.Marks = end.Answer, end.Marks
	return a.tell(end.State, r, end.Notice)
}

// ending says how a request ended, given the answer that is kept for it.
func ending(r *review.Request, answer *call.Answer) Admission {
	tell := func(state State, verdict call.Verdict, code call.Code, outcome call.Outcome, reason string, v *review.Vote) Admission {
		if v != nil && v.Reason != "" {
			reason += ": " + v.Reason
		}
		return Admission{State: state, Notice: call.Notice{ID: r.ID, Verdict: verdict, Rule: r.First().Rule, Code: code, Outcome: outcome, Reason: reason}}
	}
	switch {
	case r.Vetoed:
		return tell(Rejected, call.Deny, CodeRejected, "", "a provider advised against this call", nil)
	case r.State == review.Rejected:
		return tell(Rejected, call.Deny, CodeRejected, "", "a reviewer rejected this call", r.Rejection)
	case r.State == review.Revoked:
		return tell(Rejected, call.Deny, CodeRevoked, "", "a reviewer revoked the approval of this call", r.Revocation)
	case r.State == review.Void:
		return tell(Denied, call.Deny, CodeVoid, "", voidReason, nil)
	case !r.Started():
		return tell(Expired, call.Deny, CodeExpired, "", "the request expired, and the call did not run", nil)
	case r.State == review.Reconciled && r.Reconciliation.Executed:
		return tell(Settled, call.Allow, CodeReconciled, call.Executed, "a reviewer found that the call ran", &r.Reconciliation.Vote)
	case r.State == review.Reconciled:
		return tell(Settled, call.Allow, CodeReconciled, call.Failed, "a reviewer found that the call did not run", &r.Reconciliation.Vote)
	case r.State == review.Unknown:
		return tell(OutcomeUnknown, call.Allow, CodeLost, call.Unknown, "the call was started, but its answer was lost: it may have run", nil)
	case answer != nil:
		shared := tell(Shared, call.Allow, CodeApproved, call.Outcome(r.State), "", nil)
		if shared.Answer, shared.Marks = answer, r.Marks; len(r.Demands) == 0 {
			shared.Notice.Code = CodeJoined
		}
		return shared
	}
	return tell(Settled, call.Allow, CodeAnswerErased, call.Outcome(r.State), "the call has run, and its answer is no longer kept", nil)
}

// reserve lets the call run on r's approval, once a note of that name is on disk.
func (a *admission) reserve(r *review.Request, name string, until time.Time) error {
	r.Reserve(a.ticket.id, a.now)
	err := a.move(Permitted, r, call.Notice{Verdict: call.Allow, Rule: r.First().Rule, Code: CodeApproved})
	a.spent = &note{name: name, Head: a.log.Head(), Until: until}
	return err
}

// outdated says why an approval of r would not do for the call as it is judged now, or returns "".
func (a *admission) outdated(r *review.Request) call.Code {
	switch {
	case !r.Covers(*a.decision):
		return CodeRulesChanged
	case !r.Shows(*a.decision) && (r.State == review.Approved || a.decision.Verdict == call.Review):
		return CodePreviewChanged
	case a.disowned(r.Approvals):
		return CodeReviewerChanged
	}
	return ""
}

// replace voids r. No grant answers the call then, so that asking again shakes off no open request.
func (a *admission) replace(r *review.Request, code call.Code) error {
	r.End(review.Void, a.now)
	if err := a.change(r, about(r, audit.Lapse, code)); err != nil {
		return err
	}
	if d := a.decision; a.ticket.only == "" && d.Verdict == call.Review {
		return a.open(call.Notice{Verdict: d.Verdict, Rule: d.Rule, Code: d.Code, Reason: d.Reason})
	}
	return a.unbound()
}
