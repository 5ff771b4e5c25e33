package telemetry

import (
	"context"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

// flushLimit is how long the last spans may hold up an exit.
const flushLimit = time.Second

// Traces sends spans to a receiver in the background. When that falls behind, spans are dropped and no call waits.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// NewTraces exports by OTLP over HTTP. Standard OTEL_ variables set the headers, the resource, sampling and batching.
func NewTraces(ctx context.Context, endpoint string) (*Traces, error) {
	to, err := newReceiver(endpoint)
	if err != nil {
		return nil, err
	}
	exporter, err := otlptrace.New(ctx, to)
	if err != nil {
		return nil, err
	}
	self, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "tollgate"), attribute.String("service.version", version.String())), resource.WithFromEnv())
	if err != nil {
		return nil, config.Position{}.Errorf("OTEL_RESOURCE_ATTRIBUTES cannot be read: write it as key=value,key=value")
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(self))
	return &Traces{provider, provider.Tracer("tollgate")}, nil
}

// Close sends the spans that are left.
func (t *Traces) Close() {
	ctx, done := context.WithTimeout(context.Background(), flushLimit)
	defer done()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// LogTo sends the OpenTelemetry library's own messages to log. It acts on the whole process, so it is for a main package.
func LogTo(log *slog.Logger) {
	pace := &rate.Sometimes{Interval: time.Minute}
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		pace.Do(func() { log.Warn("traces could not be sent", "cause", err) })
	}))
}
