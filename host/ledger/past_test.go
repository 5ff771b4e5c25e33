package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func amount(n int) call.Amount {
	a, _ := call.ParseAmount(strconv.Itoa(n))
	return a
}

// costing is d with a charge against a budget for an hour, on the guess that it fits.
func costing(d call.Decision, n, most int) call.Decision {
	d.Basis = &call.Basis{Charges: []call.Charge{{Rule: "budget", Limit: "budget", Amount: amount(n), Max: amount(most), Window: time.Hour}}}
	return d
}

func marking(tokens ...string) call.Decision {
	d := allow
	for _, token := range tokens {
		d.Marks = append(d.Marks, call.Mark{Token: token, Rule: "marks", Seconds: 3600})
	}
	return d
}

// unmarked is an allow on the guess that the caller carries no mark.
func unmarked() call.Decision {
	d := allow
	d.Basis = &call.Basis{ReadsMarks: true}
	return d
}

func TestACounterNeverForgetsEarlyAndStaysSmall(t *testing.T) {
	const window = 600_000
	rapid.Check(t, func(t *rapid.T) {
		type charge struct{ at, n int64 }
		var all []charge
		c, at := counter{window: window}, int64(0)
		since := func(start int64) (sum int) {
			for _, old := range all {
				if old.at > start {
					sum += int(old.n)
				}
			}
			return sum
		}
		longest := rapid.SampledFrom([]int64{window / 100, window / 30, 2 * window}).Draw(t, "pace")
		for _, pause := range rapid.SliceOfN(rapid.Int64Range(0, longest), 150, 300).Draw(t, "pauses") {
			at += pause
			c.age(at)
			least, most := amount(since(at-window)), amount(since(at-window-window/spansPerWindow))
			if used := c.used(); least.Exceeds(used) || used.Exceeds(most) || len(c.spans) > spansPerWindow+2 {
				t.Fatalf("%d spans hold %s, want %s to %s", len(c.spans), used, least, most)
			}
			all = append(all, charge{at, pause % 7})
			c.add(amount(int(pause%7)), at)
		}
	})
}

func TestAdmitRefusesADecisionThatAnotherProcessHasOvertaken(t *testing.T) {
	dir := t.TempDir()
	g, other := start(t, dir), start(t, dir)
	other.run(write(), costing(marking("untrusted"), 2, 3), call.Executed)
	decisions := g.count("decision")
	if a := g.admit(write(), unmarked(), NeedsPast); !slices.Equal(a.Past.Marks, []string{"untrusted"}) || !slices.Equal(g.LastMarks("local"), a.Past.Marks) {
		t.Errorf("the past is %+v", a.Past)
	}
	if a := g.admit(write(), costing(allow, 2, 3), NeedsPast); !slices.Equal(a.Past.Exceeded, []string{"budget"}) {
		t.Errorf("the past is %+v", a.Past)
	}
	if g.count("decision") != decisions {
		t.Error("a stale decision was logged")
	}
	g.run(write(), costing(allow, 1, 3), call.Executed)
}

func TestOnlyACallThatMayHaveReachedItsServerStaysCharged(t *testing.T) {
	g := start(t, t.TempDir())
	g.admit(write(), costing(deny, 3, 3), Denied)
	g.run(write(), costing(allow, 3, 3), call.NotSent)
	held := write()
	g.approve(g.hold(held, costing(ask, 1, 3)))
	g.run(held, costing(ask, 1, 3), call.NotSent) // which gives the approval back
	g.run(write(), costing(ask, 1, 3), call.Unknown)
	g.run(ticket(readTool, `{}`), costing(allow, 1, 3), call.Failed)
	g.run(ticket(readTool, `{}`), costing(allow, 1, 3), call.Unknown)
	g.admit(ticket(readTool, `{}`), costing(allow, 1, 3), NeedsPast)
}

func TestALaterRoundStandsToALimitAsItsFirstDid(t *testing.T) {
	g := start(t, t.TempDir())
	g.run(ticket(readTool, `{}`), costing(allow, 1, 1), call.Executed)
	over := costing(ask, 1, 1)
	over.Basis.Exceeded = []string{"budget"}
	state, _ := g.asked(over)
	next, err := g.Ticket(write().call, state)
	check(t, err)
	g.admit(next, costing(allow, 1, 1), NeedsPast)
	g.run(next, over, call.Executed)
	g.run(ticket(readTool, `{}`), costing(allow, 1, 3), call.Executed)
	g.admit(ticket(readTool, `{}`), costing(allow, 1, 3), NeedsPast)
}

func TestCountersAndMarksEndAndAreSwept(t *testing.T) {
	g := start(t, t.TempDir())
	for i := range 600 { // more than one batch
		d := costing(allow, 1, 1)
		d.Basis.Charges[0].Counter = call.DigestOf([]byte(strconv.Itoa(i)))
		g.run(ticket(readTool, `{}`), d, call.Executed)
	}
	g.run(write(), costing(marking("early", "renewed"), 1, 1), call.Executed)
	shiftClock(t, 59*time.Minute)
	g.admit(write(), costing(allow, 1, 1), NeedsPast)
	g.run(write(), marking("renewed"), call.Executed)
	brief := marking("renewed")
	brief.Marks[0].Seconds = 1
	g.run(write(), brief, call.Executed)

	shiftClock(t, 2*time.Minute)
	if a := g.admit(write(), unmarked(), NeedsPast); !slices.Equal(a.Past.Marks, []string{"renewed"}) || g.count(eventMarked) != 2 {
		t.Errorf("the marks are %q, after %d events", a.Past.Marks, g.count(eventMarked))
	}
	g.run(write(), costing(allow, 1, 1), call.Executed)
	if g.sweep(t.Context()); g.rows("counters") != 1 || g.rows("marks") != 1 {
		t.Errorf("%d counters and %d marks are left", g.rows("counters"), g.rows("marks"))
	}

	shiftClock(t, -24*time.Hour)
	g.admit(write(), costing(allow, 1, 1), NeedsPast)
	g.admit(write(), unmarked(), NeedsPast)
}

func TestALongerWindowKeepsWhatWasCharged(t *testing.T) {
	g := start(t, t.TempDir())
	g.run(write(), costing(allow, 1, 1), call.Executed)
	longer := costing(allow, 1, 1)
	longer.Basis.Charges[0].Window = 3 * time.Hour
	check(t, g.Lengthen("another", 9*time.Hour))
	check(t, g.Lengthen("budget", 3*time.Hour))
	shiftClock(t, 179*time.Minute)
	g.sweep(t.Context())
	g.admit(write(), longer, NeedsPast)
	shiftClock(t, 2*time.Minute)
	if g.sweep(t.Context()); g.rows("counters") != 0 {
		t.Error("the counter outlived its window")
	}
}

func TestAnEditedCounterOrMarkDenies(t *testing.T) {
	g := start(t, t.TempDir())
	g.run(write(), costing(marking("untrusted"), 1, 5), call.Executed)
	g.exec("UPDATE counters SET sealed = $1", []byte("edited"))
	g.exec("UPDATE marks SET sealed = $1", []byte("edited"))
	for _, d := range []call.Decision{costing(allow, 1, 5), unmarked()} {
		if a, err := g.Admit(t.Context(), write(), d); err == nil || !strings.Contains(err.Error(), "tampered") {
			t.Errorf("got %+v, %v", a, err)
		}
	}
	marks, err := g.Marks(t.Context())
	check(t, err)
	_, err = g.ClearMark(t.Context(), marks[0].ID, review.Vote{Reviewer: owner}, func(review.Mark) []review.Demand { return nil })
	check(t, err)
	g.run(write(), unmarked(), call.Executed)
}

func TestACallerCarriesOnlySoManyMarks(t *testing.T) {
	g := start(t, t.TempDir())
	var tokens []string
	for i := range review.MaxMarks {
		tokens = append(tokens, fmt.Sprint("token ", i))
	}
	g.run(write(), marking(tokens...), call.Executed)
	g.run(write(), marking(tokens[0]), call.Executed)
	if a, err := g.Admit(t.Context(), write(), marking("one more")); err == nil || a.Permit != nil {
		t.Errorf("got %+v, %v", a, err)
	}
}

// BenchmarkAdmitAcrossCalls gives the cost of a limit whose counter is new or full, and of marks.
func BenchmarkAdmitAcrossCalls(b *testing.B) {
	for _, c := range []struct {
		name string
		d    call.Decision
		past int
	}{
		{"plain", allow, 0}, {"limit", costing(allow, 1, 1e9), 0}, {"limit-after-50000-calls", costing(allow, 1, 1e9), 50_000},
		{"reads-marks", unmarked(), 0}, {"gives-a-mark", marking("untrusted"), 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			g := start(b, b.TempDir())
			defer clockShift.Store(0)
			for range c.past {
				clockShift.Add(int64(time.Hour) / int64(c.past))
				g.run(ticket(readTool, `{}`), c.d, call.Executed)
			}
			for b.Loop() {
				g.run(ticket(readTool, `{}`), c.d, call.Executed)
			}
		})
	}
}
