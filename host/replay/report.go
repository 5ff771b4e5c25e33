package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// What an undecided call may lack. The last three are followed by a name, as in "fact:path".
const (
	MissingArguments = "arguments" // the call was too large to record
	MissingPreview   = "preview"   // it had none, or one that was set up differently
	missingFact      = "fact:"
	missingLimit     = "limit:" // the rule's limit is new, or has changed
	missingToken     = "token:" // lasting tokens are given otherwise, or no rule looked at them
)

// Unconsidered says what a report's verdicts leave out, on both sides.
const Unconsidered = "These are the verdicts of the rules alone: no provider is asked, and no approval or grant is consulted. " +
	"Unchanged limits and lasting tokens stand as they stood at each call."

// A Report says what other rules would have made of the recorded calls.
type Report struct {
	// Calls is the sum of Unchanged, Changed and Undecided. They were made between First and Last.
	Calls     int       `json:"calls"`
	Unchanged int       `json:"unchanged"`
	Changed   int       `json:"changed"`
	Undecided int       `json:"undecided"`
	First     time.Time `json:"first,omitzero"`
	Last      time.Time `json:"last,omitzero"`
	// Damaged counts the stored batches of calls that were tampered with, and are left out.
	Damaged int `json:"damaged"`
	// Shifts sums up all of the changes, the most common first.
	Shifts []Shift `json:"shifts"`
	// Changes and Unknowns list the latest of the changed and the undecided calls, oldest first.
	Changes  []Call `json:"changes"`
	Unknowns []Call `json:"unknowns"`
	Note     string `json:"note"`
}

// A Shift counts the calls that one new rule takes from one verdict to another.
type Shift struct {
	From  call.Verdict `json:"from"`
	To    call.Verdict `json:"to"`
	Rule  string       `json:"rule"`
	Calls int          `json:"calls"`
}

// A Call is one recorded call in a report. It has either Now or Missing.
type Call struct {
	ID        string    `json:"call"`
	Time      time.Time `json:"time"`
	Principal string    `json:"principal"`
	Kind      string    `json:"kind"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Was       Ruling    `json:"was"`
	Now       *Ruling   `json:"now,omitzero"`
	Missing   []string  `json:"missing,omitzero"`
	// Arguments, which is JSON text, and Reason are set only if the options ask.
	Arguments string `json:"arguments,omitzero"`
	Reason    string `json:"reason,omitzero"`
}

func (p *Report) add(r *Record, d call.Decision, missing []string, options *Options) {
	p.Calls++
	p.span(r.Time, r.Time)
	if missing == nil && d.Verdict == r.Was.Verdict {
		p.Unchanged++
		return
	}
	own := strings.Clone // a record's text would keep its whole batch alive
	c := Call{
		ID: own(r.ID), Time: r.Time.UTC(), Principal: own(r.Principal), Kind: own(r.Kind), Server: own(r.Server), Tool: own(r.Name),
		Was: Ruling{r.Was.Verdict, own(r.Was.Rule), call.Code(own(string(r.Was.Code)))}, Missing: missing,
	}
	list := &p.Unknowns
	if missing == nil {
		p.Changed++
		p.shift(Shift{r.Was.Verdict, d.Verdict, d.Rule, 1})
		c.Now, list = &Ruling{d.Verdict, d.Rule, d.Code}, &p.Changes
	} else {
		p.Undecided++
		d.Reason = ""
	}
	if options.Arguments {
		c.Arguments, c.Reason = own(r.Arguments), d.Reason
	}
	if *list = append(*list, c); len(*list)/2 > options.Listed {
		*list = latest(*list, options.Listed)
	}
}

func (p *Report) span(first, last time.Time) {
	if p.First.IsZero() || first.Before(p.First) {
		p.First = first.UTC()
	}
	if last.After(p.Last) {
		p.Last = last.UTC()
	}
}

func (p *Report) shift(s Shift) {
	if i := slices.IndexFunc(p.Shifts, func(o Shift) bool { return o.From == s.From && o.To == s.To && o.Rule == s.Rule }); i >= 0 {
		p.Shifts[i].Calls += s.Calls
	} else {
		p.Shifts = append(p.Shifts, s)
	}
}

func (p *Report) merge(part *Report) {
	if part.Calls > 0 {
		p.span(part.First, part.Last)
	}
	p.Calls += part.Calls
	p.Unchanged += part.Unchanged
	p.Changed += part.Changed
	p.Undecided += part.Undecided
	p.Damaged += part.Damaged
	for _, s := range part.Shifts {
		p.shift(s)
	}
	p.Changes, p.Unknowns = append(p.Changes, part.Changes...), append(p.Unknowns, part.Unknowns...)
}

func (p *Report) finish(listed int) {
	p.Changes, p.Unknowns, p.Note = latest(p.Changes, listed), latest(p.Unknowns, listed), Unconsidered
	slices.SortFunc(p.Shifts, func(a, b Shift) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
}

func latest(calls []Call, n int) []Call {
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return slices.Delete(calls, 0, max(0, len(calls)-n))
}
