//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/audit"
)

// told is what agents and the reviewer have heard, and what the reviewer has tried.
type told struct {
	results  map[int64]bool    // calls that got their result
	refusals map[int64]bool    // calls that were sent once, and were said not to have run
	denials  map[string]bool   // the ids of calls that a limit denied
	requests map[string]bool   // the ids of requests that were said to be pending
	approved map[int64]string  // the one request of each call that the reviewer has tried to approve
	decided  map[string]string // each request's acknowledged decision
	undone   []string          // requests that were pending again after that
}

func newTold() told {
	return told{
		results: map[int64]bool{}, refusals: map[int64]bool{}, denials: map[string]bool{},
		requests: map[string]bool{}, approved: map[int64]string{}, decided: map[string]string{},
	}
}

func (t *told) answer(e *errand, r reply) {
	switch d := r.decision(); {
	case r.ran(e.N):
		t.results[e.N] = true
	case d.Verdict == "review" && e.tool == deploy:
		t.requests[d.ID] = true
	case r.refused() && e.tool != pay && e.tool != deploy:
		if t.refusals[e.N] = true; d.Code == "over_limit" {
			t.denials[d.ID] = true
		}
	}
}

// choose returns what the reviewer does with a pending request for the call n.
func (t *told) choose(request string, n int64) (verb string) {
	if t.decided[request] != "" {
		t.undone = append(t.undone, request)
	}
	if first := t.approved[n]; n%5 == 0 || first != "" && first != request {
		return "reject"
	}
	t.approved[n] = request
	return "approve"
}

// evidence is all that the oracle goes by.
type evidence struct {
	told
	runs           []run
	events         []audit.Event
	alarms         []string // what `audit verify` said, where it failed
	lossy, rewound bool
}

// The promises that the oracle checks.
const (
	unrecorded   = "a call ran without a record"
	unapproved   = "a call ran without approval"
	ranTwice     = "a call ran twice"
	decisionLost = "an acknowledged decision was lost"
	limitPassed  = "a limit was passed"
	untrue       = "an answer was not true"
	falseAlarm   = "the log raised an alarm"
)

// findings has the cases of each promise that was broken.
type findings map[string][]string

func (f findings) add(broken bool, promise, format string, args ...any) {
	if broken {
		f[promise] = append(f[promise], fmt.Sprintf(format, args...))
	}
}

// judge is the oracle. It also counts the records that were lost, of those that need no flush.
func (e *evidence) judge() (f findings, lost int) {
	f = findings{}
	logged := map[[2]string]bool{} // by type, and id of the call or request
	permits := map[string]int64{}  // the number of each call that was allowed, by its id
	for _, event := range e.events {
		for _, id := range []string{event.Call, event.Request} {
			logged[[2]string{event.Type, id}] = id != ""
		}
		if event.Type == audit.Decision && event.Verdict == "allow" && len(event.Projections) > 0 {
			var a arguments
			must(json.Unmarshal(event.Projections[0].Value, &a))
			permits[event.Call] = a.N
		} else if event.Type == audit.Outcome && event.Outcome == "not_sent" {
			delete(permits, event.Call)
		}
		f.add(event.Type == audit.Rollback || event.Code == "damaged" || event.Type == audit.ClockSetBack && !e.rewound,
			falseAlarm, "event %d: %s %s %s", event.Seq, event.Type, event.Code, event.Details)
	}
	recorded := map[int64]bool{}
	for _, n := range permits {
		recorded[n] = true
	}

	ran, spent := map[int64]bool{}, map[int64]int{}
	for _, r := range e.runs {
		excused := e.lossy && r.Tool == read
		if !recorded[r.N] && excused {
			lost++
		}
		f.add(!recorded[r.N] && !excused, unrecorded, "%+v", r)
		f.add(r.Tool == deploy && !logged[[2]string{audit.Approval, e.approved[r.N]}], unapproved, "%+v", r)
		f.add(ran[r.N], ranTwice, "%+v", r)
		f.add(e.refusals[r.N], untrue, "%+v was refused, and ran", r)
		ran[r.N] = true
		spent[r.Budget]++
		f.add(r.Budget != 0 && spent[r.Budget] > budget, limitPassed, "%+v", r)
	}

	for n := range e.results {
		f.add(!ran[n], untrue, "call %d has a result, and never ran", n)
	}
	for id, verb := range e.decided {
		f.add(!logged[[2]string{map[string]string{"approve": audit.Approval, "reject": audit.Rejection}[verb], id}], decisionLost, "%s %s", verb, id)
	}
	for _, id := range e.undone {
		f.add(true, decisionLost, "%s was pending again", id)
	}
	for id := range e.requests {
		f.add(!logged[[2]string{audit.Decision, id}], decisionLost, "the request %s", id)
	}
	for id := range e.denials {
		gone := !logged[[2]string{audit.Decision, id}]
		if gone && e.lossy {
			lost++
		}
		f.add(gone && !e.lossy, decisionLost, "the denial %s", id)
	}
	for _, alarm := range e.alarms {
		f.add(true, falseAlarm, "%s", alarm)
	}
	return f, lost
}

// gather stops the load and the gateways.
func (s *site) gather() *evidence {
	s.load.stop()
	e := &evidence{told: s.load.told, lossy: s.lossy, rewound: s.rewound}
	for _, g := range s.gateways {
		g.stop()
	}
	e.runs, e.events, e.alarms = s.runs(), s.events(), s.alarms()
	return e
}

func (s *site) alarms() (all []string) {
	for i, g := range s.gateways {
		if i == 0 || g.state != s.gateways[0].state {
			if err := finish(g.command("audit", "verify")); err != nil {
				all = append(all, err.Error())
			}
		}
	}
	return all
}

func (s *site) runs() []run {
	record, err := os.ReadFile(filepath.Join(s.dir, "record"))
	check(s.t, err)
	return parseLines[run](record[:bytes.LastIndexByte(record, '\n')+1]) // one may be on its way
}

func (s *site) events(filter ...string) []audit.Event {
	log, err := s.gateways[0].command(append([]string{"audit", "log", "--json"}, filter...)...).Output()
	check(s.t, err)
	return parseLines[audit.Event](log)
}

func parseLines[T any](text []byte) (all []T) {
	for line := range bytes.Lines(text) {
		all = append(all, *new(T))
		must(json.Unmarshal(line, &all[len(all)-1]))
	}
	return all
}

// conclude ends every test of a fault: service must return by itself, and the oracle must find nothing.
func (s *site) conclude() (lost int) {
	s.t.Helper()
	s.awaitService()
	e := s.gather()
	found, lost := e.judge()
	for promise, cases := range found {
		s.t.Errorf("%s, %d times:\n%s", promise, len(cases), strings.Join(cases[:min(5, len(cases))], "\n"))
	}
	approvals := len(slices.DeleteFunc(slices.Clone(e.runs), func(r run) bool { return r.Tool != deploy }))
	s.t.Logf("%d calls ran, %d of them approved; %d decisions were acknowledged and %d calls denied by a limit; %d events; %d unflushed records lost",
		len(e.runs), approvals, len(e.decided), len(e.denials), len(e.events), lost)
	return lost
}
