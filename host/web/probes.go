package web

import (
	"context"
	"fmt"
	"net/http"
)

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
