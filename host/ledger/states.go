package ledger

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
)

// A State is where Admit leaves a call. The zero State denies.
type State uint8

// The states.
const (
	Denied         State = iota // by the rules, or because no request could be opened
	Permitted                   // Permit is set: run the call, then Finish or Continue
	Waiting                     // for a person, or for the identical call that is running
	Rejected                    // by a reviewer, or its approval was revoked
	Expired                     // the request that the call had joined ran out unused
	Shared                      // the request's call has run, and Answer is set
	OutcomeUnknown              // the request's call may have run, and no answer is known
	Settled                     // the request's call is over, and Notice says how it ended, but there is no answer to give

	// From here on nothing is recorded: admit the call again, with a decision that has what this one lacked.

	NeedsRules   // the stored policies that are now in force
	NeedsPast    // the marks and limits in Past
	NeedsPreview // the call's preview
	NeedsAdvice  // the word of its providers
)

// An Admission is the ledger's word on a call.
type Admission struct {
	State  State
	Permit *permit.Permit
	Answer *call.Answer
	// Notice is what to tell the agent. Its ID is the request's if there is one, else the call's.
	Notice call.Notice
	Past   call.Past
	// Marks must be committed again before anything of the call reaches its caller, since they may have ended or been cleared by then.
	Marks []call.Mark
}

// The codes that the ledger adds.
const (
	CodeApproved        call.Code = "approved"         // the call spent an approval
	CodeJoined          call.Code = "joined"           // the call waits on a request that was already open
	CodeRejected        call.Code = "rejected"         // a reviewer rejected the identical call
	CodeExpired         call.Code = "expired"          // the request ran out
	CodeRulesChanged    call.Code = "rules_changed"    // the rules came to ask for more than the request did
	CodeQueueFull       call.Code = "queue_full"       // the principal has too much waiting
	CodeDamaged         call.Code = "damaged"          // the request's row failed its MAC
	CodeGranted         call.Code = "granted"          // grants answered every review
	CodeRevoked         call.Code = "revoked"          // a reviewer took the approval back
	CodeReconciled      call.Code = "reconciled"       // a reviewer found out how the call ended
	CodeAnswerErased    call.Code = "answer_erased"    // the call ran, and its answer is no longer kept
	CodePreviewChanged  call.Code = "preview_changed"  // the preview is no longer what the reviewer saw
	CodeReviewerChanged call.Code = "reviewer_changed" // someone who approved no longer could
	CodeRolledBack      call.Code = "rolled_back"      // the request's row was put back after its approval was spent or revoked
	CodeKeyReused       call.Code = "key_reused"       // the idempotency key belongs to another call
	CodeVoid            call.Code = "void"             // the request to be resumed can no longer run
	CodeLost            call.Code = "lost"             // nothing more was heard from the process that ran the call
)
