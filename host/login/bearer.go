package login

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
)

// A bearer adds a login's token to the requests of one session. Each error of its own is an upstream.NotSentError.
type bearer struct {
	tokens
	home    *url.URL
	loginID atomic.Value // string: that of the session's first request
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	g, err := b.current(request.Context())
	if err == nil && g.ended() { // somebody may have logged in a moment ago
		g, err = b.replace(request.Context(), g)
	}
	for retried := false; ; retried = true {
		if err != nil {
			return nil, b.notRenewed(g, err)
		}
		if b.loginID.CompareAndSwap(nil, g.ID); b.loginID.Load() != g.ID {
			return nil, upstream.NotSentError{Cause: upstream.ErrNewLogin}
		}
		if g.ended() {
			return nil, b.needsLogin(g, "the login has expired or was revoked")
		}
		response, failure := b.send(request, g)
		if failure != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, failure
		}
		asked := challengeIn(response.Header)
		lacksScope := asked.params["error"] == "insufficient_scope"
		if response.StatusCode == http.StatusForbidden && !lacksScope {
			return response, nil
		}
		response.Body.Close()
		if lacksScope {
			return nil, b.lacksScope(g, asked)
		} else if retried {
			return nil, b.turnedAway(g, asked)
		}
		// The server has turned the request away unread, so to repeat it runs nothing twice.
		stale := g
		if g, err = b.replace(request.Context(), stale); err == nil && g.ID == stale.ID && g.Access == stale.Access {
			return nil, b.turnedAway(g, asked)
		}
	}
}

func (b *bearer) send(request *http.Request, g grant) (_ *http.Response, err error) {
	if g.Access == "" {
		return anywhere().RoundTrip(request)
	}
	if !sameOrigin(request.URL, b.home) || !config.IsSecure(request.URL) {
		return nil, upstream.NotSentError{Cause: errors.New("a token goes only to its server's own https URL")}
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+g.Access)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return anywhere().RoundTrip(request)
}

func notSent(format string, args ...any) error {
	return upstream.NotSentError{Cause: fmt.Errorf(format, args...)}
}

func (b *bearer) needsLogin(g grant, cause string, scopes ...string) error {
	if b.Server.OAuth.ClientCredentials {
		return notSent("%s: check [servers.%s.oauth] in the config", cause, b.Server.Name)
	}
	return upstream.NotSentError{Cause: &upstream.LoginError{
		Message: fmt.Sprintf("%s: the user must run `%s`", cause, b.Command(scopes...)),
		Mended: func() bool {
			now, err := b.stored()
			return err == nil && now.ID != g.ID
		},
	}}
}

func (b *bearer) notRenewed(g grant, err error) error {
	if refusal, ok := errors.AsType[refusedError](err); ok && refusal.lasting() {
		if last := b.cached.Load(); last != nil {
			g = last.grant
		}
		return b.needsLogin(g, refusal.Error())
	}
	return notSent("no token could be got for it: %w", err)
}

func (b *bearer) turnedAway(g grant, asked challenge) error {
	switch {
	case !config.IsSecure(b.home):
		return notSent("it asks for a login, which is not supported over plain http: give it an https `url`")
	case asked.otherScheme:
		return notSent("it asks for credentials of a kind that `%s` does not support: give them in its `headers`", b.Command())
	case g.Access == "":
		return b.needsLogin(g, "it asks for a login")
	case !b.renewable(g):
		return b.needsLogin(g, "the login has expired or was revoked")
	}
	return b.needsLogin(g, "it refused even a new token, which may be meant for another audience")
}

// lacksScope names only scopes that are safe to paste into a shell.
func (b *bearer) lacksScope(g grant, asked challenge) error {
	const maxNamed = 20
	scopes := slices.DeleteFunc(strings.Fields(asked.params["scope"]), func(scope string) bool { return !isPlain(scope) })
	scopes = scopes[:min(len(scopes), maxNamed)]
	return b.needsLogin(g, fmt.Sprintf("the token lacks a scope that this needs %v", scopes), scopes...)
}
