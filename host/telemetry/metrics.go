package telemetry

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

// Metrics counts what one gateway does, and is the handler of a scrape.
type Metrics struct {
	http.Handler
	calls, faults *prometheus.CounterVec
	delay, fuel   prometheus.Histogram
	upstream      *prometheus.HistogramVec
	held          prometheus.Gauge
}

// NewMetrics returns metrics that ask for the gateway's state at each scrape.
func NewMetrics(state func() State) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stateCollector(state))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "tollgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
		calls: add.NewCounterVec(prometheus.CounterOpts{
			Name: "tollgate_calls_total", Help: "Calls answered, by the verdict and code of the answer.",
		}, []string{"server", "verdict", "code"}),
		held: add.NewGauge(prometheus.GaugeOpts{Name: "tollgate_calls_held", Help: "Calls that wait for a person here."}),
		delay: add.NewHistogram(prometheus.HistogramOpts{
			Name: "tollgate_delay_seconds", Help: "A call's time in the gate, less its waits for a person and for the server's answer.",
			Buckets: []float64{.00005, .0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}),
		fuel: add.NewHistogram(prometheus.HistogramOpts{
			Name: "tollgate_plugin_fuel", Help: "Fuel spent in one run of a plugin.", Buckets: prometheus.ExponentialBuckets(100, 10, 8),
		}),
		faults: add.NewCounterVec(prometheus.CounterOpts{
			Name: "tollgate_plugin_faults_total", Help: "Runs of a plugin that gave no answer.",
		}, []string{"code"}),
		upstream: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tollgate_upstream_seconds", Help: "Time that a server took over a permitted call.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 120},
		}, []string{"server", "outcome"}),
	}
}

func (m *Metrics) answered(target *call.Target, n *call.Notice, delay time.Duration) {
	var server string
	if target != nil {
		server = target.Server
	}
	m.calls.WithLabelValues(server, n.Verdict.String(), string(n.Code)).Inc()
	m.delay.Observe(delay.Seconds())
}

// PluginRan counts one run of a plugin. The fault is empty if it answered.
func (m *Metrics) PluginRan(fuel uint64, fault call.Code) {
	m.fuel.Observe(float64(fuel))
	if fault != "" && fault != call.CodeAwaitsPreview { // which only means that it will be asked again
		m.faults.WithLabelValues(string(fault)).Inc()
	}
}
