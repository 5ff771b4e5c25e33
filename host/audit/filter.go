package audit

import (
	"iter"
	"time"
)

// A Filter picks events. The zero Filter picks all.
type Filter struct {
	// After and Before, if positive, keep only the events between them.
	After  int64 `json:"after,omitzero"`
	Before int64 `json:"before,omitzero"`
	// Since is the first time that is kept, and Until the first that is not.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// These, if set, must be equal to the event's.
	Type      string `json:"type,omitzero"`
	Call      string `json:"call,omitzero"`
	Request   string `json:"request,omitzero"`
	Principal string `json:"principal,omitzero"`
	Server    string `json:"server,omitzero"`
	Tool      string `json:"tool,omitzero"`
	Verdict   string `json:"verdict,omitzero"`
	Rule      string `json:"rule,omitzero"`
	Code      string `json:"code,omitzero"`
	Reviewer  string `json:"reviewer,omitzero"`
	Outcome   string `json:"outcome,omitzero"`
	Epoch     string `json:"epoch,omitzero"`
	Session   string `json:"session,omitzero"`
	// Text is looked for, in any case, in the event's JSON.
	Text string `json:"text,omitzero"`
	// Last, if positive, keeps only that many of the newest that match.
	Last int `json:"last,omitzero"`
	// Newest puts the newest first. The next page is then Before the last seq of this one.
	Newest bool `json:"-"`
}

// Fields yields the name and place of each member that must be equal to the event's.
func (f *Filter) Fields() iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		for i, value := range [len(fields)]*string{
			&f.Type, &f.Call, &f.Request, &f.Principal, &f.Server, &f.Tool, &f.Verdict, &f.Rule, &f.Code, &f.Reviewer, &f.Outcome, &f.Epoch, &f.Session,
		} {
			if !yield(fields[i], value) {
				return
			}
		}
	}
}
