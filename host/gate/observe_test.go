package gate

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func TestWithNoObserverACallAllocatesNothingForOne(t *testing.T) {
	g, r := New(nil, nil, nil), new(Request)
	allocations := testing.AllocsPerRun(100, func() {
		var answer call.Answer
		ctx := g.arrive(t.Context(), r)
		defer g.leave(ctx, r, &answer)
		ctx, done := g.observer.Send(ctx, nil, call.Notice{})
		if done(answer, call.Executed); g.Draining() || call.TraceOf(ctx).Parent != "" {
			t.Error("a new gate drains or traces")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
