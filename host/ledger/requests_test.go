package ledger

import (
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func TestHistory(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		var ids []string
		for n := range 300 {
			ids = append(ids, g.hold(like(n), ask))
		}
		check(t, errOf(g.Reject(t.Context(), ids[0], review.Reviewer{Name: "Lou"}, "")))
		g.run(g.keyed(write()), allow, call.Executed)
		want := func(f review.Filter, want ...string) {
			t.Helper()
			requests, err := g.Requests(t.Context(), f)
			if err != nil || !slices.EqualFunc(requests, want, func(r review.Request, id string) bool { return r.ID == id && r.Arguments == nil }) {
				t.Fatalf("%+v: %d requests, %v", f, len(requests), err)
			}
		}
		want(review.Filter{Limit: 2}, ids[299], ids[298])
		want(review.Filter{Before: g.request(ids[2]).Number}, ids[1], ids[0])
		want(review.Filter{States: []review.State{review.Rejected}}, ids[0])
		shiftClock(t, 5*time.Hour)
		want(review.Filter{States: []review.State{review.Expired}, Limit: 1}, ids[299])
		time.Sleep(time.Minute)
		shiftClock(t, 29*24*time.Hour)
		time.Sleep(time.Minute)
		want(review.Filter{Search: "lOU"}, ids[0])
		shiftClock(t, 2*24*time.Hour)
		time.Sleep(time.Minute)
		want(review.Filter{})
	})
}

func TestWatchAndOnRequest(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		other, opened := start(t, g.dir), make(chan review.Request, 9)
		g.hold(like(1), ask)
		g.OnRequest(func(r review.Request) { opened <- r })
		other.OnRequest(func(r review.Request) { opened <- r })
		watch := other.Watch(t.Context())
		id := g.hold(write(), ask)
		other.hold(write(), ask)
		var seen []review.State
		for changes := range watch {
			if seen = append(seen, changes[0].State); len(changes) != 1 || changes[0].ID != id || len(seen) == 2 {
				break
			}
			g.approve(id)
		}
		if r := <-opened; r.ID != id || r.Arguments != nil || len(opened) != 0 || !slices.Equal(seen, []review.State{review.Pending, review.Approved}) {
			t.Fatal(r, seen)
		}
	})
}

func TestLogIsSearchedAndCounted(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		began := g.now()
		g.admit(write(), deny, Denied)
		time.Sleep(time.Minute)
		g.approve(g.hold(write(), ask))
		g.run(write(), ask, call.Executed)
		for f, want := range map[audit.Filter][]int64{
			{Newest: true, Last: 2}:             {5, 4},
			{Newest: true, Before: 3}:           {2, 1},
			{Type: audit.Decision, Last: 2}:     {2, 4},
			{Principal: "local", Text: "OWNER"}: {3},
			{Principal: "ci", Last: 1}:          nil,
		} {
			var got []int64
			for e, err := range g.Events(t.Context(), f) {
				check(t, err)
				got = append(got, e.Seq)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%+v: got %v", f, got)
			}
		}
		buckets, err := g.Verdicts(t.Context(), began, time.Minute, 2)
		if err != nil || !slices.Equal(buckets, []audit.Bucket{{Start: began, Deny: 1}, {Start: g.now(), Allow: 1, Review: 1}}) {
			t.Fatal(buckets, err)
		}
	})
}
