package ledger

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/review"
)

// A Roster returns what the config in force has left of a reviewer who voted earlier, if anything.
type Roster func(review.Reviewer) (review.Reviewer, bool)

// SetRoster comes before the first Admit. An approval or a grant then lasts only while all who gave it still could.
func (l *Ledger) SetRoster(roster Roster) { l.txn.roster = roster }

// disowned reports whether the config has taken away a reviewer, a role, a token or a passkey that one of the votes had.
func (x *txn) disowned(votes []review.Vote) bool {
	return x.roster != nil && slices.ContainsFunc(votes, func(v review.Vote) bool {
		who, listed := x.roster(v.Reviewer)
		return !listed || len(who.Roles) < len(v.Roles) || v.TokenReplaced(x.Key, who)
	})
}
