package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
)

// State is what the gateway's parts know of themselves anyway, so that keeping it costs a call nothing.
type State struct {
	Ready, ReloadFailed bool
	InFlight, Processes int64
	// LogFailures counts the times that the audit log could not be signed or pruned.
	LogFailures int64
	// Pending is nil if the store could not say.
	Pending *int
	Servers []upstream.Health
	// Requests are those open over HTTP, and Refusals those turned away there, by cause.
	Requests int64
	Refusals map[string]int64
}

type stateCollector func() State

// Describe names nothing, since some of the metrics come and go.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (read stateCollector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value int64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tollgate_"+name, help, nil, labels), kind, float64(value))
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	s, bit := read(), map[bool]int64{true: 1}
	emit(gauge, "ready", "1 if /readyz would answer 200.", bit[s.Ready], nil)
	emit(gauge, "reload_failed", "1 if the last reload was refused, so that older rules are in force.", bit[s.ReloadFailed], nil)
	emit(counter, "audit_failures_total", "Times that the audit log could not be signed or pruned.", s.LogFailures, nil)
	emit(gauge, "calls_in_flight", "Calls being judged, held or run.", s.InFlight, nil)
	emit(gauge, "http_requests_in_flight", "Open requests of all principals, which max_requests limits.", s.Requests, nil)
	emit(gauge, "upstream_processes", "Servers that run for one principal over HTTP, which max_processes limits.", s.Processes, nil)
	if s.Pending != nil {
		emit(gauge, "reviews_pending", "Requests that wait for a person, in the whole store.", int64(*s.Pending), nil)
	}
	for cause, count := range s.Refusals {
		emit(counter, "http_refusals_total", "Requests turned away before their body was read.", count, prometheus.Labels{"cause": cause})
	}
	for _, h := range s.Servers {
		emit(counter, "upstream_failures_total", "Sessions with a server that did not start, or were lost.", h.Failures, prometheus.Labels{"server": h.Server})
		for state, count := range map[string]int{"up": h.Up, "starting": h.Starting, "down": h.Down} {
			emit(gauge, "upstream_sessions", "Sessions with a server.", int64(count), prometheus.Labels{"server": h.Server, "state": state})
		}
	}
}
