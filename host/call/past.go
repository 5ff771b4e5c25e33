package call

import (
	"slices"
	"time"
)

// A Past is what earlier calls mean for this one. The rules are told it, and the ledger checks it as it admits the call.
type Past struct {
	// Marks are the caller's lasting tokens, in order of name.
	Marks []string `json:"marks,omitempty"`
	// Exceeded names the rules whose limits this call would pass, in the order of its charges.
	Exceeded []string `json:"exceeded,omitempty"`
}

// Equal reports whether the rules would be told the same.
func (p Past) Equal(other Past) bool {
	return slices.Equal(p.Marks, other.Marks) && slices.Equal(p.Exceeded, other.Exceeded)
}

// A Basis is the past on which a decision rests, and what it takes to check that.
type Basis struct {
	Past
	ReadsMarks bool
	Charges    []Charge
}

// A Charge is what a call adds to one counter if it runs.
type Charge struct {
	// Limit is the name that the counter goes by, which a stored rule keeps from one version to the next.
	Rule, Limit string
	// Counter covers the limit's name, what it measures, and whose budget it is. It may be derived from an argument.
	Counter     Digest
	Amount, Max Amount
	Window      time.Duration
	Monitor     bool
}

// A Mark is a token that a rule gives to the caller for a time.
type Mark struct {
	Token   string `json:"token"`
	Rule    string `json:"rule"`
	Seconds int64  `json:"seconds"`
}

// The codes of limits.
const (
	CodeOverLimit   Code = "over_limit"
	CodeWithinLimit Code = "within_limit" // of a vote, and never of a decision
	CodeUncountable Code = "uncountable"  // the amount or the key of a limit is missing or malformed
)
