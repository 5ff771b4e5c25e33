package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// Each text here is read by a model. It says what happened, whether the call ran, and what to do next.

const checkFirst = "It may have run. Check its effect, or ask the user, before you call it again."

func answerFor(kind string, a ledger.Admission) call.Answer {
	n := a.Notice
	reason := strings.TrimSuffix(n.Reason, ".")
	switch a.State {
	case ledger.Settled:
		return n.Answer(kind, fmt.Sprintf("This call is over, and there is no result to give: %s.", reason))
	case ledger.Waiting:
		if n.Reason == ledger.RunningReason {
			return n.Answer(kind, fmt.Sprintf("This call is running, and has no result yet. Call %s with the id %q to get it.", call.ResumeTool, n.ID))
		}
		return n.Answer(kind, fmt.Sprintf("This call is pending: tollgate is holding it for a person's approval (rule %q: %s). "+
			"Ask the user to review request %s. Then call %s with that id, or repeat the call with exactly the same arguments: "+
			"it runs once, when it is approved.%s", n.Rule, reason, n.ID, call.ResumeTool, guidance(n)))
	case ledger.Rejected:
		return n.Answer(kind, fmt.Sprintf("This call was rejected in review, and did not run: %s. Do not repeat it; ask the user how to go on.", reason))
	case ledger.Expired:
		return n.Answer(kind, fmt.Sprintf("Request %s expired, and the call did not run. Repeat the call to ask for approval again.", n.ID))
	case ledger.OutcomeUnknown:
		return n.Answer(kind, "This call was sent, but its outcome is unknown. "+checkFirst)
	}
	return denial(kind, n)
}

func denial(kind string, n call.Notice) call.Answer {
	reason := strings.TrimSuffix(n.Reason, ".")
	if n.Code == call.CodeInvalidArguments || n.Code == call.CodeAmbiguousKey || n.Code == call.CodeUncountable {
		return n.Answer(kind, fmt.Sprintf("This call did not run, because of its arguments: %s. Correct them, and call it again.", reason))
	}
	if n.Code == call.CodeUnrecorded { // the call is not at fault, and the store may soon be back
		return n.Answer(kind, fmt.Sprintf("tollgate denied this call, and it did not run: %s. Call it again in a while; if that fails too, tell the user.", reason))
	}
	if slices.Contains([]call.Code{call.CodeUnknownRequest, call.CodeElsewhere, ledger.CodeVoid, ledger.CodeKeyReused}, n.Code) {
		return n.Answer(kind, fmt.Sprintf("Nothing ran, because %s.", reason))
	}
	return n.Answer(kind, fmt.Sprintf("tollgate denied this call, and it did not run (rule %q): %s. Do not repeat it unchanged; if it is needed, tell the user.%s",
		n.Rule, reason, guidance(n)))
}

// guidance puts a notice's uncovered tokens and fallback in words, since few clients show a model the _meta.
func guidance(n call.Notice) (text string) {
	if len(n.Uncovered) > 0 && n.Code != call.CodeNoMatch { // or else the reason names them
		text = fmt.Sprintf(" No rule covers these tokens of the call: %s.", strings.Join(n.Uncovered, ", "))
	}
	if n.Fallback != nil {
		text += fmt.Sprintf(" Fallback (%s): %s.", n.Fallback.Kind, n.Fallback)
	}
	return text
}

// stopped is the denial of a round after the first.
func stopped(kind string, n call.Notice) call.Answer {
	return n.Answer(kind, fmt.Sprintf("tollgate stopped this call between two of its rounds (rule %q): %s. "+
		"The server has had the earlier rounds, so part of the call may have run.", n.Rule, strings.TrimSuffix(n.Reason, ".")))
}

// unanswered is for a call that had its permit and got no answer from the server.
func unanswered(kind string, n call.Notice, outcome call.Outcome, cause error) call.Answer {
	n.Outcome, n.Reason = outcome, cause.Error()
	if outcome == call.NotSent {
		return n.Answer(kind, fmt.Sprintf("This call was allowed, but did not run: %v. It is safe to call it again.", cause))
	}
	return n.Answer(kind, fmt.Sprintf("This call was sent, but its outcome is unknown: %v. %s", cause, checkFirst))
}

func (g *Gate) unrecorded(ctx context.Context, kind string, cause error) call.Answer {
	if ctx.Err() == nil {
		g.log.Error("a call was denied because it could not be recorded", "cause", cause)
	}
	return denial(kind, call.Notice{
		Verdict: call.Deny, Rule: policy.GatewayRule, Code: call.CodeUnrecorded, Reason: fmt.Sprintf("the decision could not be recorded: %v", cause),
	})
}
