package call

import "time"

// An Edition says which stored policies a decision took into account. The zero Edition is that of a store that has never had any.
type Edition struct {
	Revision int64
	// From and Until, in Unix microseconds, are the nearest times at which one of them begins or ends. Each is 0 if there is none.
	From, Until int64
}

// Holds reports whether the same policies are in force at a revision and a time.
func (e Edition) Holds(revision int64, at time.Time) bool {
	return revision == e.Revision && at.UnixMicro() >= e.From && (e.Until == 0 || at.UnixMicro() < e.Until)
}

// StoredToken starts each token that a stored rule gives. The file's rules never see those, since a token can trigger an allow.
const StoredToken = "stored:"

// CodeStoredPolicies denies every call while the stored policies are damaged, or do not load.
const CodeStoredPolicies Code = "stored_policies"
