package audit

import "slices"

// A Story is what the events of a receipt say of one call.
type Story struct {
	// Decision is the last one on the call.
	Decision Event `json:"decision"`
	// Approvals are those of its request, or of the requests whose grants it used.
	Approvals []Event `json:"approvals"`
	// Outcome is the last word on what became of it, if there is one.
	Outcome *Event `json:"outcome,omitzero"`
	// Request is, for a call that neither ran nor got an outcome, the last word on the request that it had joined:
	// that was rejected, revoked or lapsed, or another call ran for it.
	Request *Event `json:"request,omitzero"`
}

// tell returns the story of the call with that id, or of the call that ran for the request with that id, or nil.
func tell(id string, events []Event) *Story {
	var s *Story
	for _, e := range events {
		ran := s != nil && s.Decision.Verdict == "allow" && e.Verdict != "allow" && e.Call != s.Decision.Call
		if (e.Type == Decision || e.Type == Shared && s == nil) && (e.Call == id || e.Request == id && !ran) {
			s = &Story{Decision: e}
		}
	}
	if s == nil {
		return nil
	}
	d := &s.Decision
	approved := map[string]bool{d.Request: true}
	for _, e := range events {
		if e.Type == Granted && slices.ContainsFunc(e.Grants, func(id string) bool { return slices.Contains(d.Grants, id) }) {
			approved[e.Request] = true
		}
	}
	for _, e := range events {
		switch {
		case e.Type == Approval && approved[e.Request]:
			s.Approvals = append(s.Approvals, e)
		case (e.Type == Outcome || e.Type == Shared) && e.Call == d.Call,
			e.Type == Reconciliation && e.Request == d.Request && s.Outcome != nil:
			s.Outcome = &e
		case e.Request != "" && e.Request == d.Request && e.Grants == nil && settles(e):
			s.Request = &e
		}
	}
	if s.Outcome != nil || d.Verdict == "allow" {
		s.Request = nil
	}
	return s
}

func settles(e Event) bool {
	return e.Verdict == "allow" || slices.Contains([]string{Rejection, Revocation, Lapse, Rollback, Outcome, Reconciliation}, e.Type)
}
