// Package epoch keeps epochs and sessions: named spans of work that a caller enters, and that stamp all it does there.
//
// A span's state only moves forward, and no call is admitted under one that is no longer active.
// Each principal has a pointer of each kind, which no other principal's calls can move.
package epoch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Kind tells epochs from sessions, which differ only in their states and in what is said of them.
type Kind string

// The kinds.
const (
	Epoch   Kind = "epoch"
	Session Kind = "session"
)

// A State is how far a span has come.
type State string

// An epoch goes from Active to Sealed to Archived, and a session from Active to Completed or Abandoned.
const (
	Active    State = "active"
	Sealed    State = "sealed"
	Archived  State = "archived"
	Completed State = "completed"
	Abandoned State = "abandoned"
	// Damaged is the state of one whose row was edited.
	Damaged State = "damaged"
)

// before gives the one state from which each other is reached.
var before = map[Kind]map[State]State{
	Epoch:   {Sealed: Active, Archived: Sealed},
	Session: {Completed: Active, Abandoned: Active},
}

// The bounds on what callers may store.
const (
	MaxActive  = 1000 // of each kind
	maxText    = 4000 // bytes
	maxIntents = 64
	maxName    = 256 // bytes, of an intent, an agent or a branch
)

// A Span is an epoch or a session.
type Span struct {
	Kind  Kind   `json:"-"`
	ID    string `json:"id"`
	State State  `json:"state"`
	Words

	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	// ClosedAt and ClosedBy are set when it is sealed or ended.
	ClosedAt time.Time `json:"closed_at,omitzero"`
	ClosedBy string    `json:"closed_by,omitzero"`
	// Checkpoint is the signed note that covers the seal. Only the answer to sealing has it.
	Checkpoint string `json:"checkpoint,omitzero"`
	// EnteredBy names the principals that are in it. Only a list has it.
	EnteredBy []string `json:"entered_by,omitempty"`
}

// An Actor is who changes a span or a pointer: a principal through a tool, or a reviewer through a command.
type Actor struct{ Principal, Reviewer string }

// Name returns who acted.
func (a Actor) Name() string { return cmp.Or(a.Reviewer, a.Principal) }

// Words is the text that a span is given.
type Words struct {
	Description string   `json:"description,omitzero"`
	RootIntents []string `json:"root_intents,omitempty"`
	// AgentID and WorkingBranch are a session's. Both are the creator's word, and grant nothing.
	AgentID       string `json:"agent_id,omitzero"`
	WorkingBranch string `json:"working_branch,omitzero"`
	// Summary is given when it is sealed or ended.
	Summary string `json:"summary,omitzero"`
}

// A Refusal is a change that cannot be made, as opposed to a failure of the store.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/-]*$`)

func isID(id string) bool { return len(id) <= 128 && validID.MatchString(id) }

// Check refuses a new span whose id or text is unfit.
func (s *Span) Check() error {
	switch {
	case !isID(s.ID):
		return refusef("%.40q is not an id: use up to 128 letters, digits and . _ : / -, starting with a letter or digit", s.ID)
	case s.Kind == Session && strings.TrimSpace(s.AgentID) == "":
		return refusef("the session names no agent: give the name of the agent that works in it")
	case len(s.RootIntents) > maxIntents:
		return refusef("the epoch has %d intents, and the limit is %d: give fewer", len(s.RootIntents), maxIntents)
	}
	for _, name := range slices.Concat(s.RootIntents, []string{s.AgentID, s.WorkingBranch}) {
		if err := checkText(name, maxName); err != nil {
			return err
		}
	}
	return checkText(s.Description, maxText)
}

func checkText(text string, limit int) error {
	switch {
	case len(text) > limit:
		return refusef("%.20q… is over the limit of %d bytes: shorten it", text, limit)
	case !utf8.ValidString(text):
		return refusef("%.20q is not valid UTF-8: correct its encoding", text)
	}
	return nil
}

// Advance moves s to a later state. The summary counts only when it leaves Active.
func (s *Span) Advance(to State, summary string, by Actor, now time.Time) error {
	switch from := before[s.Kind][to]; {
	case from == "":
		return refusef("no %s becomes %.40q", s.Kind, to)
	case s.Kind == Session && by.Reviewer == "" && by.Principal != s.CreatedBy:
		return refusef("session %q was created by another: leave it with session_exit, or have the user run `tollgate session end`", s.ID)
	case s.State == Active && from != Active:
		return refusef("%s %q is still active, and only a %s one can be %s: seal it first", s.Kind, s.ID, from, to)
	case s.State != from:
		return refusef("%s %q is already %s, and that is for good", s.Kind, s.ID, s.State)
	}
	if err := checkText(summary, maxText); err != nil {
		return err
	}
	if s.State == Active {
		s.Summary, s.ClosedAt, s.ClosedBy = summary, now, by.Name()
	}
	s.State = to
	return nil
}

// CheckEntry refuses a span that is no longer active.
func (s *Span) CheckEntry() error {
	if s.State != Active {
		return refusef("%s %q is %s, and cannot be entered: create another", s.Kind, s.ID, s.State)
	}
	return nil
}
