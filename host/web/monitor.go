package web

import (
	"log"
	"log/slog"
	"net/http"

	"golang.org/x/net/netutil"
)

const maxScrapers = 256

// A Monitor serves metrics and the probes at an address of their own, which agents need not be able to reach.
type Monitor struct {
	*http.Server
	// URL is that of the metrics.
	URL string
}

// ListenForScrapers serves until Close. A port alone means loopback.
func ListenForScrapers(addr string, metrics http.Handler, ready Readiness, diagnostics *slog.Logger) (*Monitor, error) {
	at, err := resolve(addr)
	if err != nil {
		return nil, err
	}
	listeners, err := at.listen()
	if err != nil {
		return nil, err
	}
	m := &Monitor{URL: "http://" + at.String() + "/metrics", Server: &http.Server{
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: exchangeLimit, WriteTimeout: exchangeLimit, IdleTimeout: idleLimit,
		ErrorLog: log.New(newComplaints(diagnostics), "", 0),
		Handler: withProbes(ready, func(w http.ResponseWriter, req *http.Request) {
			switch {
			case at.IP.IsLoopback() && !at.answersTo(req.Host, nil): // a web page, by DNS rebinding
				http.Error(w, "ask for localhost or an IP address", http.StatusForbidden)
			case req.URL.Path != "/metrics":
				http.Error(w, "there is nothing here but /metrics, /healthz and /readyz", http.StatusNotFound)
			default:
				metrics.ServeHTTP(w, req)
			}
		}),
	}}
	for _, listener := range listeners {
		go m.Serve(netutil.LimitListener(listener, maxScrapers)) //nolint:errcheck // it ends only at Close
	}
	return m, nil
}
