package review

import "time"

const (
	pendingLife = 4 * time.Hour
	defaultTTL  = 15 * time.Minute
	// Lease is how long a request stays executing without word from its process.
	Lease = 5 * time.Minute
	// outcomeLife is how long after its end a request keeps its answer and its idempotency keys.
	outcomeLife = 24 * time.Hour
	// HistoryLife is how long after its end a request is listed.
	HistoryLife = 30 * 24 * time.Hour
)

// Started reports whether r's call is running, has run or may have.
func (r *Request) Started() bool { return r.Call != "" }

// HoldsKey reports whether an idempotency key still stands for r. One whose call never ran, and never will, is free again.
func (r *Request) HoldsKey() bool { return r.Binding || r.Started() && !r.archived() }

func (r *Request) ttl() time.Duration {
	ttl := r.First().TTL.Duration
	for _, d := range r.Demands {
		ttl = min(ttl, d.TTL.Duration)
	}
	return ttl
}

// Open reports whether r's call may yet run, or is running.
func (r *Request) Open() bool {
	return r.State == Pending || r.State == Approved || r.State == Executing
}

// Due reports whether the present state has run out, which it has at the very instant.
func (r *Request) Due(now time.Time) bool { return !now.Before(r.Expires) }

// Age moves a request that is due to its next state. It reports false if there is none, and r is to be deleted.
func (r *Request) Age(now time.Time) bool {
	switch {
	case r.State == Executing:
		r.State, r.Ended, r.Expires = Unknown, now, now.Add(max(r.ttl(), Lease)) // still binding, so that a retry hears of it
	case r.Open():
		r.End(Expired, now)
	case r.Binding || now.Before(r.Ended.Add(outcomeLife)):
		r.End(r.State, now)
	case len(r.Demands) > 0 && now.Before(r.Ended.Add(HistoryLife)):
		r.Expires = r.Ended.Add(HistoryLife)
	default:
		return false
	}
	return true
}

// End leaves r in a last state, and frees identical calls from it.
func (r *Request) End(state State, now time.Time) {
	if r.Ended.IsZero() {
		r.Ended = now
	}
	r.State, r.Binding, r.Expires = state, false, r.Ended.Add(outcomeLife)
}

// archived reports whether r is kept only to be listed.
func (r *Request) archived() bool {
	return !r.Open() && !r.Binding && r.Expires.After(r.Ended.Add(outcomeLife))
}

// Rewind keeps r from gaining time when the clock is set back. How long an approval has lived is then in doubt, so it is due.
func (r *Request) Rewind(by time.Duration, now time.Time) {
	if r.Expires = r.Expires.Add(-by); r.State == Approved {
		r.Expires = now
	}
	if !r.Ended.IsZero() {
		r.Ended = r.Ended.Add(-by)
	}
}

// Reserve spends the approval on the call with the given id, or begins another round of that call.
func (r *Request) Reserve(callID string, now time.Time) {
	r.State, r.Call, r.Expires = Executing, callID, now.Add(Lease)
}

// Extend keeps a request executing until at least the given time.
func (r *Request) Extend(until time.Time) {
	if until.After(r.Expires) {
		r.Expires = until
	}
}

// Release gives back an approval whose call was never sent. It gains no time by that.
func (r *Request) Release(now time.Time) {
	if r.Call = ""; len(r.Approvals) == 0 {
		r.End(Void, now)
		return
	}
	approved := r.Approvals[len(r.Approvals)-1].Time
	if r.State, r.Expires = Approved, approved.Add(r.ttl()); now.Before(approved) {
		r.Expires = now // the clock was set back
	}
	r.Unsent++
}

// LastChance returns a time after which no copy of r's row, however old, could let a call run.
func (r *Request) LastChance() time.Time { return r.Created.Add(pendingLife + r.ttl()) }
