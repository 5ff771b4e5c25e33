// Package telemetry turns what the gate does into Prometheus metrics and OpenTelemetry traces.
// Nothing that it gives out holds an argument, a result, a reason or a URI. A metric's labels are the gateway's own
// words or a server's name in the config, so no agent and no server can make more of them.
package telemetry

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
)

// An Observer is the gate's. Either part may be nil.
type Observer struct {
	Metrics *Metrics
	Traces  *Traces
}

// A passage is what has been seen of one call. Only that call's goroutine touches it.
type passage struct {
	arrived time.Time
	away    time.Duration // spent on a person or a server
	method  string
	span    trace.Span
	sent    *call.Notice // with its outcome
}

type passageKey struct{}

// passageOf gives a scrap one for what is sent outside of any call.
func passageOf(ctx context.Context) *passage {
	if p, ok := ctx.Value(passageKey{}).(*passage); ok {
		return p
	}
	return new(passage)
}

// Arrive begins a passage.
func (o Observer) Arrive(ctx context.Context, r *gate.Request) context.Context {
	p := &passage{arrived: time.Now(), method: r.Family.Use}
	if o.Traces != nil {
		ctx, p.span = o.Traces.receive(ctx, r)
	}
	return context.WithValue(ctx, passageKey{}, p)
}

// Hold times a wait for a person.
func (o Observer) Hold(ctx context.Context) func() {
	p, began := passageOf(ctx), time.Now()
	if o.Metrics != nil {
		o.Metrics.held.Inc()
	}
	return func() {
		if p.away += time.Since(began); o.Metrics != nil {
			o.Metrics.held.Dec()
		}
		if o.Traces != nil {
			o.Traces.held(ctx, began)
		}
	}
}

// Send times a server, and gives it the gateway's place in the trace.
func (o Observer) Send(ctx context.Context, target *call.Target, permitted call.Notice) (context.Context, func(call.Answer, call.Outcome)) {
	p, began := passageOf(ctx), time.Now()
	var span trace.Span
	if o.Traces != nil {
		ctx, span = o.Traces.send(ctx, target)
	}
	return ctx, func(answer call.Answer, outcome call.Outcome) {
		took := time.Since(began)
		if p.away, permitted.Outcome = p.away+took, outcome; permitted.Code != call.CodePreview {
			p.sent = &permitted
		}
		if o.Metrics != nil {
			o.Metrics.upstream.WithLabelValues(target.Server, string(outcome)).Observe(took.Seconds())
		}
		if span != nil {
			end(span, answer, outcome)
		}
	}
}

// The codes of calls that ended with no word from the ledger.
const (
	codeShared call.Code = "shared" // it was given the answer of an identical call
	codeError  call.Code = "error"  // the gateway stopped or failed
)

// Leave ends a passage.
func (o Observer) Leave(ctx context.Context, target *call.Target, refused call.Code, answer call.Answer) {
	p := passageOf(ctx)
	n := cmp.Or(answer.Notice, p.sent)
	switch {
	case n != nil:
	case refused != "" || target == nil || answer.JSON == nil:
		n = &call.Notice{Verdict: call.Deny, Code: cmp.Or(refused, codeError)}
	default:
		n = &call.Notice{Verdict: call.Allow, Code: codeShared}
	}
	if o.Metrics != nil {
		o.Metrics.answered(target, n, time.Since(p.arrived)-p.away)
	}
	if p.span != nil {
		describe(p.span, p.method, target)
		decided(p.span, n)
		end(p.span, answer, n.Outcome)
	}
}
