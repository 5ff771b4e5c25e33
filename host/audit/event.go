package audit

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The types of event that concern a call. The gateway adds types of its own, which carry Details.
const (
	Decision       = "decision"       // a call was allowed, held or denied
	Outcome        = "outcome"        // what became of a call that was allowed
	Shared         = "shared"         // a call was given the outcome of the request that it had joined
	Approval       = "approval"       // one reviewer approved a request
	Rejection      = "rejection"      // a reviewer rejected a request
	Revocation     = "revocation"     // a reviewer took back an approval or a grant
	Reconciliation = "reconciliation" // a reviewer settled an unknown outcome
	Granted        = "granted"        // an approval was extended to calls like its own
	Rollback       = "rollback"       // the database lacks a spend or a revocation that was noted outside it
	ClockSetBack   = "clock_set_back" // the time is earlier than one already seen
	Refusal        = "refusal"        // a reviewer's decision was not accepted
	Lapse          = "lapse"          // a request ended unused: Code says why
)

// The types of event that concern a tool's definition.
const (
	Pinned   = "pinned"   // tools were seen for the first time: Details names them
	Changed  = "changed"  // a tool was seen with a definition that is not an accepted one
	Accepted = "accepted" // a reviewer accepted that definition
)

// The types of event that concern the log itself.
const (
	Rotated  = "rotated"  // a new secret is in force, from this event on
	Pruned   = "pruned"   // old events are about to be deleted
	Restored = "restored" // an older database was put back on purpose
)

// An Event is one entry in the log.
type Event struct {
	Seq  int64     `json:"seq"`
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	// Call is the id of one caller's call, and Request that of the review it joined.
	Call      string    `json:"call,omitzero"`
	Request   string    `json:"request,omitzero"`
	Principal string    `json:"principal,omitzero"`
	Kind      string    `json:"kind,omitzero"`
	Server    string    `json:"server,omitzero"`
	Tool      string    `json:"tool,omitzero"`
	Verdict   string    `json:"verdict,omitzero"`
	Rule      string    `json:"rule,omitzero"`
	Code      call.Code `json:"code,omitzero"`
	// Digest is equal for identical calls, and keyed so that arguments cannot be guessed from it.
	Digest   string `json:"digest,omitzero"`
	RuleSet  string `json:"rule_set,omitzero"`
	Reviewer string `json:"reviewer,omitzero"`
	// Reason is the reviewer's.
	Reason  string       `json:"reason,omitzero"`
	Outcome call.Outcome `json:"outcome,omitzero"`
	// Epoch and Session are those that the caller had entered.
	Epoch   string `json:"epoch,omitzero"`
	Session string `json:"session,omitzero"`
	// Round counts a call's round trips, and is left out of the first.
	Round       int              `json:"round,omitzero"`
	Projections []Projection     `json:"projections,omitzero"`
	Monitored   []call.Monitored `json:"monitored,omitzero"`
	Advice      []call.Advice    `json:"advice,omitzero"`
	// Grants are the ids of those that were made, used or revoked.
	Grants []string `json:"grants,omitzero"`
	// Passkey is the id of the credential with which the reviewer signed.
	Passkey string         `json:"passkey,omitzero"`
	Details jsontext.Value `json:"details,omitzero"`
}

// A Projection is what one rule picked from the arguments.
type Projection struct {
	Rule  string         `json:"rule"`
	Value jsontext.Value `json:"value"`
}

// A projection may hold a lone surrogate escape, which must survive.
var jsonOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// appendStart appends the bytes with which the event at seq must begin, up to the key's id.
func appendStart(dst []byte, seq int64) []byte {
	return append(strconv.AppendInt(append(dst, `{"seq":`...), seq, 10), `,"key":"`...)
}

// appendBody is written out because it runs under the database's lock, twice for each call.
func (e *Event) appendBody(dst []byte) ([]byte, error) {
	dst = append(append(appendStart(dst, e.Seq), e.Key...), `","time":"`...)
	dst = append(e.Time.UTC().Truncate(time.Microsecond).AppendFormat(dst, time.RFC3339Nano), '"')
	text := func(name, value string) {
		if value != "" {
			dst = jsontree.AppendQuote(append(dst, name...), value)
		}
	}
	text(`,"type":`, e.Type)
	text(`,"call":`, e.Call)
	text(`,"request":`, e.Request)
	text(`,"principal":`, e.Principal)
	text(`,"kind":`, e.Kind)
	text(`,"server":`, e.Server)
	text(`,"tool":`, e.Tool)
	text(`,"verdict":`, e.Verdict)
	text(`,"rule":`, e.Rule)
	text(`,"code":`, string(e.Code))
	text(`,"digest":`, e.Digest)
	text(`,"rule_set":`, e.RuleSet)
	text(`,"reviewer":`, e.Reviewer)
	text(`,"reason":`, e.Reason)
	text(`,"outcome":`, string(e.Outcome))
	text(`,"epoch":`, e.Epoch)
	text(`,"session":`, e.Session)
	if e.Round+len(e.Projections)+len(e.Monitored)+len(e.Advice)+len(e.Grants)+len(e.Passkey)+len(e.Details) == 0 {
		return append(dst, '}'), nil
	}
	rest, err := json.Marshal(struct {
		Round       int              `json:"round,omitzero"`
		Projections []Projection     `json:"projections,omitempty"`
		Monitored   []call.Monitored `json:"monitored,omitempty"`
		Advice      []call.Advice    `json:"advice,omitempty"`
		Grants      []string         `json:"grants,omitempty"`
		Passkey     string           `json:"passkey,omitzero"`
		Details     jsontext.Value   `json:"details,omitzero"`
	}{e.Round, e.Projections, e.Monitored, e.Advice, e.Grants, e.Passkey, e.Details}, jsonOptions)
	if err != nil {
		return nil, err
	}
	return append(append(dst, ','), rest[1:]...), nil
}
