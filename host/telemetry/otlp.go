package telemetry

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/cenkalti/backoff/v5"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/proto"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/outbound"
)

// A receiver is the transport of OpenTelemetry's exporter. The library's own for HTTP links gRPC, whose templates
// keep the linker from dropping any unused method: that adds a quarter to the binary, and slows every start.
type receiver struct {
	url    string
	header http.Header
}

func newReceiver(endpoint string) (*receiver, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, config.Position{}.Errorf("traces need the URL of an OTLP/HTTP receiver, such as http://localhost:4318, " +
			"with no user or query: give credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1/traces"
	}
	header, ok := parseHeaders(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"), os.Getenv("OTEL_EXPORTER_OTLP_HEADERS")))
	if !ok {
		return nil, config.Position{}.Errorf("the headers in OTEL_EXPORTER_OTLP_HEADERS or …_TRACES_HEADERS cannot be read: write name=value,name=value, with %%2C for a comma")
	}
	header.Set("Content-Type", "application/x-protobuf")
	return &receiver{u.String(), header}, nil
}

func parseHeaders(list string) (http.Header, bool) {
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(strings.TrimSpace(list), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !found || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, false
		}
		header.Add(name, value)
	}
	return header, true
}

func (*receiver) Start(context.Context) error { return nil }
func (*receiver) Stop(context.Context) error  { return nil }

// UploadTraces tries until ctx ends. On the wire, TracesData is an ExportTraceServiceRequest.
func (r *receiver) UploadTraces(ctx context.Context, spans []*otlp.ResourceSpans) error {
	body, err := proto.Marshal(&otlp.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, r.post(ctx, body) }, backoff.WithMaxTries(4))
	return err
}

func (r *receiver) post(ctx context.Context, body []byte) error {
	reply, err := outbound.Post(ctx, r.url, body, r.header, func(status int) bool { // all that OTLP lets a client retry
		return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
	})
	if err == nil {
		_, _ = io.CopyN(io.Discard, reply, 64<<10) // so that the connection can be used again
		reply.Close()
	}
	return err
}
