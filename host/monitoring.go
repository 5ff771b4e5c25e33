package host

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/telemetry"
	"github.com/tollgate-mcp/tollgate/host/web"
)

// monitoring is all that watches a gateway. Its parts are nil unless they were asked for.
type monitoring struct {
	telemetry.Observer
	scrapers *web.Monitor
}

// monitor comes before the first plugin is loaded, and the first call.
func (g *Gateway) monitor(ctx context.Context, options Options) (err error) {
	m := &g.monitoring
	if options.Traces != "" {
		if m.Traces, err = telemetry.NewTraces(ctx, options.Traces); err != nil {
			return err
		}
	}
	if options.Metrics != "" {
		m.Metrics = telemetry.NewMetrics(g.state)
		g.engine.OnRun = m.Metrics.PluginRan
		if m.scrapers, err = web.ListenForScrapers(options.Metrics, m.Metrics, g.Ready, g.log); err != nil {
			return err
		}
	}
	if m.Observer != (telemetry.Observer{}) {
		g.gate.Observe(m.Observer)
	}
	return nil
}

func (m *monitoring) close() {
	if m.scrapers != nil {
		_ = m.scrapers.Close() // a scrape that is cut off is merely missed
	}
	if m.Traces != nil {
		m.Traces.Close()
	}
}

// MetricsURL returns where the metrics are served, or "" if they are not.
func (g *Gateway) MetricsURL() string {
	if g.monitoring.scrapers == nil {
		return ""
	}
	return g.monitoring.scrapers.URL
}

func (g *Gateway) state() telemetry.State {
	ctx, done := context.WithTimeout(context.Background(), pingLimit)
	defer done()
	s := telemetry.State{
		Ready: g.Ready(ctx) == nil, ReloadFailed: g.reloadFailed.Load(), LogFailures: g.ledger.LogFailures(),
		InFlight: g.gate.InFlight(), Processes: g.executor.Processes(), Servers: g.executor.Health(),
	}
	if pending, ok := g.pings.ask(ctx, g.ping); ok {
		s.Pending = &pending
	}
	if server := g.web.Load(); server != nil {
		s.Requests, s.Refusals = server.Load()
	}
	return s
}
