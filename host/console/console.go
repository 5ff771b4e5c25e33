// Package console is the REST API and the pages that use it, and the client by which commands use it too.
//
// Only a reviewer's credential reads or decides a request, and each decision is one POST of JSON about one request.
// A browser proves itself with a cookie and a key together: other ports of a host get its cookies, and other programs its files.
package console

import (
	"context"
	_ "embed" // for the API's description
	"log/slog"
	"maps"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console/pages"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Prefix starts every path of the API.
const Prefix = "/api/v1"

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed openapi.json
var description string

// A Door is the way by which requests reach the console. It has already checked their Host and Origin.
type Door interface {
	// Config returns the config in force.
	Config() *config.Config
	// Admit returns the credential of a request that has no session, or else answers it.
	Admit(http.ResponseWriter, *http.Request) (identity.Credential, bool)
	// TurnAway answers a stranger, and keeps account of it.
	TurnAway(http.ResponseWriter, *http.Request, *identity.Refusal)
	// Origin returns where the sender's browser finds the console.
	Origin(*http.Request) string
}

// A Console serves the reviewers of one store.
type Console struct {
	ledger   *ledger.Ledger
	door     Door
	log      *slog.Logger
	sessions *sessions
	surveyor surveyor

	ceremonies *passkey.Ceremonies

	open  context.Context // until Drain
	drain context.CancelFunc
}

// New returns a console that is ready to be mounted.
func New(l *ledger.Ledger, door Door, log *slog.Logger) *Console {
	c := &Console{ledger: l, door: door, log: log, sessions: newSessions(), ceremonies: passkey.NewCeremonies()}
	c.open, c.drain = context.WithCancel(context.Background())
	return c
}

// Drain ends the event streams, and answers "pending" to held calls.
func (c *Console) Drain() { c.drain() }

// A visit is one request by a reviewer.
type visit struct {
	*http.Request
	w          http.ResponseWriter
	who        review.Reviewer
	credential identity.Credential
	session    *session // nil for a bearer token
}

// An operation returns what to answer as JSON, or nil if it has answered by itself.
type operation func(*visit) (any, error)

// operations holds all that needs a reviewer. openapi.json describes each.
func (c *Console) operations() map[route]operation {
	return map[route]operation{
		{"POST", "/links"}:     posted(c.makeLink),
		{"DELETE", "/session"}: c.signOut,
		{"GET", "/me"}:         c.me,

		{"GET", "/requests"}:                 c.listRequests,
		{"GET", "/requests/{id}"}:            c.getRequest,
		{"GET", "/requests/{id}/recent"}:     c.recentCalls,
		{"POST", "/requests/{id}/approve"}:   posted(c.approve),
		{"POST", "/requests/{id}/reject"}:    posted(c.reject),
		{"POST", "/requests/{id}/revoke"}:    posted(c.revoke),
		{"POST", "/requests/{id}/reconcile"}: posted(c.reconcile),
		{"GET", "/grants"}:                   c.listGrants,
		{"POST", "/grants/{id}/revoke"}:      posted(c.revokeGrant),
		{"GET", "/marks"}:                    c.listMarks,
		{"POST", "/marks/{id}/clear"}:        posted(c.clearMark),
		{"GET", "/events"}:                   c.watch,

		{"POST", "/requests/{id}/challenge"}: posted(c.askPasskey),
		{"POST", "/passkeys/challenge"}:      posted(c.invitePasskey),
		{"POST", "/passkeys"}:                posted(c.enrolPasskey),

		{"GET", "/audit"}:              c.listEvents,
		{"GET", "/audit/verification"}: c.verify,
		{"GET", "/audit/verdicts"}:     c.countVerdicts,

		{"GET", "/servers"}:      c.listServers,
		{"GET", "/pins"}:         c.listChanges,
		{"POST", "/pins/accept"}: posted(c.acceptChanges),
		{"GET", "/rules"}:        c.listRules,
		{"POST", "/explain"}:     posted(c.explain),
		{"GET", "/cases"}:        c.listCases,
		{"POST", "/cases/run"}:   posted(c.runCases),
	}
}

type route struct{ method, path string }

// A Mux is where routes are mounted, such as an http.ServeMux.
type Mux interface {
	HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request))
}

func (r route) mount(mux Mux, handler http.HandlerFunc) {
	mux.HandleFunc(r.method+" "+Prefix+r.path, guarded(handler))
}

// Mount adds the pages, and the reviewers' part of the API.
func (c *Console) Mount(mux Mux) {
	operations := c.operations()
	maps.Copy(operations, c.policyOperations())
	maps.Copy(operations, c.spanOperations())
	for r, op := range operations {
		r.mount(mux, c.forReviewers(op))
	}
	route{"POST", "/session"}.mount(mux, c.signIn)
	route{"GET", "/openapi.json"}.mount(mux, func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, http.StatusOK, []byte(description)) })
	files := guarded(http.FileServerFS(pages.Files).ServeHTTP)
	mux.HandleFunc("GET /{$}", files)
	mux.HandleFunc("GET /static/", files)
	mux.HandleFunc(Prefix+"/", guarded(func(w http.ResponseWriter, _ *http.Request) {
		Refuse(w, http.StatusNotFound, "no operation here has this method and path: see "+Prefix+"/openapi.json")
	}))
}

func guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next(w, req)
	}
}

func (c *Console) forReviewers(op operation) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		v := &visit{Request: req, w: w}
		var ok bool
		if req.Header.Get(keyHeader) == "" {
			if v.credential, ok = c.door.Admit(w, req); !ok {
				return
			}
		} else if v.session = c.sessions.find(req); v.session != nil {
			v.credential = v.session.credential
		}
		if v.who, ok = c.reviewerOf(v); !ok {
			c.door.TurnAway(w, req, signedOut)
			return
		}
		AllowWait(w)
		switch answer, err := op(v); {
		case err != nil:
			writeError(w, err)
		case answer != nil:
			write(w, http.StatusOK, answer)
		}
	}
}

// reviewerOf returns who is visiting, under the config in force now.
func (c *Console) reviewerOf(v *visit) (review.Reviewer, bool) {
	who, ok := v.credential.Reviewer(c.door.Config())
	if v.session == nil {
		return who, ok
	}
	if !ok || who.Name != v.session.name {
		c.sessions.end(v.session) // for good, even if the reviewer is put back
	}
	return who, v.session.live()
}
