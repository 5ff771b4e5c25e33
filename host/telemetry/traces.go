package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

// flushLimit is how long the last spans may hold up an exit.
const flushLimit = time.Second

// Traces sends spans to a receiver in the background. When that falls behind, spans are dropped and no call waits.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// NewTraces exports by OTLP over HTTP. The standard OTEL_ variables set the rest, such as headers and sampling.
func NewTraces(ctx context.Context, endpoint string) (*Traces, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, config.Position{}.Errorf("traces need the URL of an OTLP/HTTP receiver, such as http://localhost:4318, " +
			"with no user or query: give credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(u.String()))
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
	otel.SetLogger(logr.FromSlogHandler(errorsOnly{log.Handler()}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		cause := slog.Any(terminal.Output, err) // it may quote the receiver
		if unreached, ok := errors.AsType[*url.Error](err); ok {
			cause = slog.Any("cause", unreached.Err)
		}
		pace.Do(func() { log.Warn("traces could not be sent", cause) })
	}))
}

// errorsOnly drops a message's values, which for a header that cannot be read hold the header.
type errorsOnly struct{ slog.Handler }

func (h errorsOnly) Handle(ctx context.Context, r slog.Record) error {
	if r.Level < slog.LevelError {
		return nil
	}
	return h.Handler.Handle(ctx, slog.NewRecord(r.Time, r.Level, "an OTEL_ variable cannot be used: "+r.Message, 0))
}
