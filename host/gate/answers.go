package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// Each text here is read by a model. It says what happened, whether the call ran, and what to do next.

const checkFirst = "It may have run. Check its effect, or ask the user, before you call it again."

func answerFor(a ledger.Admission) call.Answer {
	n := a.Notice
	reason := strings.TrimSuffix(n.Reason, ".")
	switch a.State {
	case ledger.Shared:
		return *a.Answer
	case ledger.Waiting:
		return n.Answer(fmt.Sprintf("This call is pending: tollgate is holding it for a person's approval (rule %q: %s). "+
			"Ask the user to review request %s. Then repeat the call with exactly the same arguments: it runs once, when it is approved.",
			n.Rule, reason, n.ID))
	case ledger.Rejected:
		return n.Answer(fmt.Sprintf("This call was rejected in review, and did not run: %s. Do not repeat it; ask the user how to go on.", reason))
	case ledger.Expired:
		return n.Answer(fmt.Sprintf("Request %s expired, and the call did not run. Repeat the call to ask for approval again.", n.ID))
	case ledger.OutcomeUnknown:
		return n.Answer("This call was approved and sent, but its outcome is unknown. " + checkFirst)
	}
	return n.Answer(fmt.Sprintf("tollgate denied this call, and it did not run (rule %q): %s. Do not repeat it unchanged; if it is needed, tell the user.",
		n.Rule, reason))
}

// unanswered is for a call that had its permit and got no answer from the server.
func unanswered(n call.Notice, outcome call.Outcome, cause error) call.Answer {
	n.Outcome, n.Reason = outcome, cause.Error()
	if outcome == call.NotSent {
		return n.Answer(fmt.Sprintf("This call was allowed, but did not run: %v. It is safe to call it again.", cause))
	}
	return n.Answer(fmt.Sprintf("This call was sent, but its outcome is unknown: %v. %s", cause, checkFirst))
}

func (g *Gate) unrecorded(ctx context.Context, cause error) call.Answer {
	if ctx.Err() == nil {
		g.log.Error("a call was denied because it could not be recorded", "cause", cause)
	}
	return answerFor(ledger.Admission{State: ledger.Denied, Notice: call.Notice{
		Verdict: call.Deny, Rule: policy.GatewayRule, Code: call.CodeUnrecorded, Reason: fmt.Sprintf("the decision could not be recorded: %v", cause),
	}})
}

// unknown answers alike for a tool that does not exist and one that is hidden.
func (g *Gate) unknown(ctx context.Context, r Request, code call.Code) call.Answer {
	g.recordRefusal(ctx, r.Caller(), r.Name, code)
	return call.ErrorAnswer(call.InvalidParams, fmt.Sprintf("Unknown tool %.100q: use a name from tools/list", r.Name))
}

// RecordMalformed logs a message that a front refused to read.
func (g *Gate) RecordMalformed(ctx context.Context, caller *call.Caller, tool string) {
	g.recordRefusal(ctx, caller, tool, call.CodeMalformed)
}

func (g *Gate) recordRefusal(ctx context.Context, caller *call.Caller, tool string, code call.Code) {
	if _, err := g.ledger.Refuse(context.WithoutCancel(ctx), caller, tool, code); err != nil {
		g.log.Error("a refusal could not be recorded", "cause", err)
	}
}
