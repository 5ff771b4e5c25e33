package telemetry

import (
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// Spans follow OpenTelemetry's semantic conventions for MCP, less all that an agent writes: the request's id,
// a resource's URI, a name that no server has listed, and an error's message.

// maxTraceValue is the most that W3C's 32 members of a tracestate can take.
const maxTraceValue = 32 * (256 + 1 + 256 + 1)

func remote(t call.Trace) trace.SpanContext {
	if t.Parent == "" {
		return trace.SpanContext{}
	}
	carrier := propagation.MapCarrier{"traceparent": t.Parent, "tracestate": t.State}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func traceValue(v jsontree.Value) string {
	if len(v.Raw()) > maxTraceValue {
		return ""
	}
	return v.AsString()
}

// receive starts the span of a call. Its parent is the one in _meta, and that of the HTTP request is then a link.
func (t *Traces) receive(ctx context.Context, r *gate.Request) (context.Context, trace.Span) {
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attribute.String("mcp.protocol.version", r.Listener.Peer().Revision))}
	inMeta := remote(call.Trace{Parent: traceValue(r.Meta.Get("traceparent")), State: traceValue(r.Meta.Get("tracestate"))})
	switch inHeader := remote(call.TraceOf(r.Present)); {
	case inMeta.IsValid():
		if ctx = trace.ContextWithRemoteSpanContext(ctx, inMeta); inHeader.IsValid() {
			options = append(options, trace.WithLinks(trace.Link{SpanContext: inHeader}))
		}
	case inHeader.IsValid():
		ctx = trace.ContextWithRemoteSpanContext(ctx, inHeader)
	}
	return t.tracer.Start(ctx, r.Family.Use, options...)
}

func (t *Traces) held(ctx context.Context, since time.Time) {
	_, span := t.tracer.Start(ctx, "review", trace.WithTimestamp(since))
	span.End()
}

func (t *Traces) send(ctx context.Context, target *call.Target) (context.Context, trace.Span) {
	method := rpc.FamilyOf(target.Kind).Use
	ctx, span := t.tracer.Start(ctx, method, trace.WithSpanKind(trace.SpanKindClient))
	describe(span, method, target)
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return call.WithTrace(ctx, call.Trace{Parent: carrier["traceparent"], State: carrier["tracestate"]}), span
}

func describe(span trace.Span, method string, target *call.Target) {
	span.SetAttributes(attribute.String("mcp.method.name", method))
	if target == nil {
		return
	}
	span.SetAttributes(attribute.String("tollgate.server", target.Server))
	if target.Kind == call.KindResource {
		return
	}
	name := call.Shorten(target.Name, 200)
	span.SetName(method + " " + name)
	if span.SetAttributes(attribute.String("gen_ai."+target.Kind+".name", name)); target.Kind == call.KindTool {
		span.SetAttributes(attribute.String("gen_ai.operation.name", "execute_tool"))
	}
}

func decided(span trace.Span, n *call.Notice) {
	for _, a := range [...][2]string{{"tollgate.verdict", n.Verdict.String()}, {"tollgate.code", string(n.Code)}, {"tollgate.rule", n.Rule}, {"tollgate.id", n.ID}} {
		if a[1] != "" {
			span.SetAttributes(attribute.String(a[0], a[1]))
		}
	}
}

func end(span trace.Span, answer call.Answer, outcome call.Outcome) {
	defer span.End()
	if outcome != "" {
		span.SetAttributes(attribute.String("tollgate.outcome", string(outcome)))
	}
	var failure string
	switch {
	case !span.IsRecording():
	case answer.JSON == nil:
		failure = string(outcome)
	case answer.Error:
		failure = strconv.Itoa(answer.ErrorCode())
		span.SetAttributes(attribute.String("rpc.response.status_code", failure))
	case answer.Outcome() == call.Failed:
		failure = "tool_error"
	}
	if failure != "" {
		span.SetAttributes(attribute.String("error.type", failure))
		span.SetStatus(codes.Error, "")
	}
}
