//go:build linux

package faults

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
)

// The evidence of a sound run is spoiled in one way for each promise.
func TestTheOracleSeesEachBrokenPromise(t *testing.T) {
	s := newSite(t, onSQLite)
	s.start()
	sound := s.gather()
	runOf := func(tool string) run {
		return sound.runs[slices.IndexFunc(sound.runs, func(r run) bool { return r.Tool == tool })]
	}
	without := func(eventType string) func(*evidence) {
		return func(e *evidence) {
			e.events = slices.DeleteFunc(e.events, func(event audit.Event) bool { return event.Type == eventType })
		}
	}
	for promise, spoil := range map[string]func(*evidence){
		unrecorded:   without(audit.Decision),
		unapproved:   func(e *evidence) { e.approved = nil },
		ranTwice:     func(e *evidence) { e.runs = append(e.runs, runOf(deploy)) },
		decisionLost: without(audit.Approval),
		limitPassed:  func(e *evidence) { e.runs = append(e.runs, slices.Repeat([]run{runOf(spend)}, budget)...) },
		untrue:       func(e *evidence) { e.refusals = map[int64]bool{runOf(write).N: true} },
		falseAlarm: func(e *evidence) {
			db := s.openSQLite()
			check(t, errors.Join(db.Exec("DELETE FROM events WHERE seq = 2"), db.Close()))
			e.alarms = s.alarms()
		},
	} {
		e := *sound
		e.runs, e.events = slices.Clone(e.runs), slices.Clone(e.events)
		before, _ := e.judge()
		spoil(&e)
		if after, _ := e.judge(); len(before) > 0 || after[promise] == nil {
			t.Errorf("%s: the oracle found %v before, and %v after", promise, before, slices.Collect(maps.Keys(after)))
		}
	}
}

var withoutFlushes = patched(
	patch{"host/store/conn.go", "c.flush = true", "c.flush = false"},
	patch{"host/store/postgres_session.go", "s.flush = true", "s.flush = false"},
)

func TestPowerCutsCatchABuildThatDoesNotFlush(t *testing.T) {
	if !*full {
		t.Skip("only in the full form")
	}
	onEach(t, func(t *testing.T, s *site) {
		s.build = withoutFlushes
		s.cutPowerOften(20)
		s.awaitService()
		found, _ := s.gather().judge()
		for promise, cases := range found {
			t.Logf("as it should, the oracle finds that %s, %d times", promise, len(cases))
		}
		if found[unrecorded] == nil {
			t.Error("the oracle found no call without a record")
		}
	})
}
