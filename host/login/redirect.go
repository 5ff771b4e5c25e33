package login

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	callbackPath = "/callback"
	// personLimit is how long a person may take to log in.
	personLimit = 10 * time.Minute
)

// awaitRedirect returns the query of the first redirect that has this login's state, whether it arrives or is pasted.
// No other ends the wait, since any web page can send one.
func awaitRedirect(ctx context.Context, listener net.Listener, state string, person Person) (url.Values, error) {
	ctx, done := context.WithTimeoutCause(ctx, personLimit, fmt.Errorf("nobody logged in within %v: try again", personLimit))
	defer done()
	ours := func(u *url.URL) bool {
		return subtle.ConstantTimeCompare([]byte(u.Query().Get("state")), []byte(state)) == 1
	}
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestLimit, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callbackPath || !ours(r.URL) {
			http.Error(w, "This is not the login that tollgate is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "Close this page, and go back to tollgate in the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // the login needs no page
		select {
		case arrived <- r.URL.Query():
		default:
		}
	})}
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	for {
		select {
		case answer := <-arrived:
			return answer, nil
		case line := <-person.Pasted:
			if u, err := url.Parse(strings.TrimSpace(line)); err == nil && ours(u) {
				return u.Query(), nil
			}
			person.Tell("That is not this login's redirect. Paste the whole address, which starts with http://" + listener.Addr().String() + callbackPath)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
