package ledger

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/expect"
)

const ttl = 15 * time.Minute

var (
	agent     = call.NewCaller("local", nil, nil, "test")
	readTool  = call.NewTool("files", call.Digest{}, "read_file", jsontree.MustParse(`{"annotations":{"readOnlyHint":true}}`))
	writeTool = call.NewTool("files", call.Digest{}, "write_file", jsontree.MustParse(`{}`))

	allow = call.Decision{Verdict: call.Allow, Rule: "work inside the project", Code: call.CodePolicy}
	deny  = call.Decision{Verdict: call.Deny, Rule: "no", Code: call.CodeRule}
	ask   = asking(demand("writes", 1))

	owner = review.Reviewer{Name: "owner", Owner: true}
	done  = call.TextResult("done", false, nil)
)

func demand(rule string, approvers int, roles ...string) call.Demand {
	return call.Demand{Rule: rule, Digest: call.DigestOf([]byte(rule)), Reason: "because", Roles: roles, Approvers: approvers, TTL: ttl}
}

func asking(demands ...call.Demand) call.Decision {
	return call.Decision{Verdict: call.Review, Rule: demands[0].Rule, Code: call.CodeRule, Reason: demands[0].Reason, Demands: demands}
}

func ticket(tool *call.Target, arguments string) *Ticket {
	return newTicket(&call.Call{Target: tool, Caller: agent, Arguments: jsontree.MustParse(arguments)})
}

// write returns a new ticket for the same call each time.
func write() *Ticket { return ticket(writeTool, `{"path":"a"}`) }

// A gateway is a ledger whose steps fail the test when they go wrong.
type gateway struct {
	*Ledger
	t        testing.TB
	dir      string
	redeemer *permit.Redeemer
}

func start(t testing.TB, dir string) *gateway {
	t.Helper()
	g := startOn(t, storage(t, dir))
	g.replicated = false // these share one folder, and so one key file
	return g
}

func startOn(t testing.TB, s config.Storage) *gateway {
	t.Helper()
	minter, redeemer := permit.New()
	l, err := Open(t.Context(), s, minter)
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return &gateway{l, t, s.State, redeemer}
}

var check = expect.NoError

func (g *gateway) admit(t *Ticket, d call.Decision, want State) Admission {
	g.t.Helper()
	a, err := g.Admit(g.t.Context(), t, d)
	check(g.t, err)
	if a.State != want || (a.Permit != nil) != (want == Permitted) {
		g.t.Fatalf("got %+v, want state %d", a, want)
	}
	return a
}

// hold returns the id of the request that t joins.
func (g *gateway) hold(t *Ticket, d call.Decision) string {
	g.t.Helper()
	return g.admit(t, d, Waiting).Notice.ID
}

func (g *gateway) approve(id string) {
	g.t.Helper()
	_, err := g.Approve(g.t.Context(), id, owner, "")
	check(g.t, err)
}

func (g *gateway) request(id string) review.Request {
	g.t.Helper()
	r, err := g.Request(g.t.Context(), id)
	check(g.t, err)
	return r
}

// run admits t, which must be permitted, and finishes it.
func (g *gateway) run(t *Ticket, d call.Decision, outcome call.Outcome) {
	g.t.Helper()
	g.admit(t, d, Permitted)
	check(g.t, g.Finish(t, outcome, done))
}

// count returns how many events have the given type.
func (g *gateway) count(eventType string) (n int) {
	for _, err := range g.Events(g.t.Context(), audit.Filter{Type: eventType}) {
		check(g.t, err)
		n++
	}
	return n
}

var clockShift atomic.Int64

func init() { wallClock = func() time.Time { return time.Now().Add(time.Duration(clockShift.Load())) } }

// shiftClock moves the wall clock, and no timer, until the test ends.
func shiftClock(t *testing.T, by time.Duration) {
	clockShift.Add(int64(by))
	t.Cleanup(func() { clockShift.Store(0) })
}

// elapse lets d go by under a faked clock, with the gateway's polls only at the end of it.
func elapse(t *testing.T, d time.Duration) {
	shiftClock(t, d-2*idlePoll)
	time.Sleep(2 * idlePoll)
}

// pass is the gate's loop.
func (g *gateway) pass(ctx context.Context, t *Ticket, d call.Decision) (Admission, error) {
	for {
		if a, err := g.Admit(ctx, t, d); err != nil || a.State != Waiting || !g.Await(ctx, t) {
			return a, err
		}
	}
}

// events verifies the log, and returns it.
func (g *gateway) events() (events []audit.Event) {
	g.t.Helper()
	report, err := g.Verify(g.t.Context())
	if err != nil || !report.Valid {
		g.t.Fatalf("verify: %+v, %v", report.Fault, err)
	}
	for e, err := range g.Events(g.t.Context(), audit.Filter{}) {
		check(g.t, err)
		events = append(events, e)
	}
	return events
}

func (g *gateway) wantLog(want ...string) {
	g.t.Helper()
	var got []string
	for _, e := range g.events() {
		got = append(got, strings.Join(strings.Fields(e.Type+" "+e.Verdict+" "+string(e.Code)+" "+string(e.Outcome)), " "))
	}
	if !slices.Equal(got, want) {
		g.t.Fatalf("the log is\n%q, want\n%q", got, want)
	}
}

// database opens the gateway's database as another program would.
func (g *gateway) database() *store.DB {
	db, _, err := connect(storage(g.t, g.dir), false)
	check(g.t, err)
	g.t.Cleanup(func() { db.Close() })
	return db
}

func (g *gateway) exec(sql string, args ...any) {
	g.t.Helper()
	check(g.t, g.database().Write(func(tx store.Tx) error { return tx.Exec(sql, args...) }))
}
