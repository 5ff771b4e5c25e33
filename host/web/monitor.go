package web

import (
	"context"
	"fmt"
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
	handler := withProbes(ready, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case at.IP.IsLoopback() && !at.answersTo(req.Host, nil): // a web page, by DNS rebinding
			http.Error(w, "ask for localhost or an IP address", http.StatusForbidden)
		case req.URL.Path != "/metrics":
			http.Error(w, "there is nothing here but /metrics, /healthz and /readyz", http.StatusNotFound)
		default:
			metrics.ServeHTTP(w, req)
		}
	})
	m := &Monitor{newHTTPServer(handler, diagnostics), "http://" + at.String() + "/metrics"}
	for _, listener := range listeners {
		go m.Serve(netutil.LimitListener(listener, maxScrapers)) //nolint:errcheck // it ends only at Close
	}
	return m, nil
}

// A Readiness returns why the gateway should be sent no calls now, in words that a stranger may read.
type Readiness func(context.Context) error

// withProbes answers /healthz and /readyz whatever the Host, since a load balancer may send any, or none.
func withProbes(ready Readiness, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var err error
		switch req.URL.Path {
		case "/readyz":
			err = ready(req.Context())
		case "/healthz":
		default:
			next(w, req)
			return
		}
		w.Header().Set("Connection", "close") // so that strangers hold none
		w.Header().Set("Cache-Control", "no-store")
		if err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	}
}
