package host

import (
	"context"
	"errors"
	"iter"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/review"
)

type (
	// A Request asks people whether one call may run. It has the fields of a request in the REST API:
	// ID, State, Principal, Server, Tool, Arguments, Demands, Approvals and more.
	Request = review.Request
	// An Event is one entry of the audit log.
	Event = audit.Event
	// A Verification says whether the log is Valid, and else where its first Fault is.
	Verification = audit.Report
)

// The errors of a reviewer that a program may need to tell apart.
var (
	ErrNotReviewer = errors.New("the credential is not that of any reviewer in the config")
	ErrNotPending  = review.ErrNotPending
)

// A Reviewer decides requests as one person, with the roles that the config gives them at each use.
// Whoever holds one can approve, so no tool's handler should.
type Reviewer struct {
	gateway    *Gateway
	credential identity.Credential
}

// NewToken returns a token for a principal or a reviewer, and the value of token_sha256 by which a config knows it.
func NewToken() (token, sha256Hex string) { return identity.NewToken() }

// Reviewer returns the reviewer whose token this is. A principal's token is none, and a config with no reviewers accepts no token.
func (g *Gateway) Reviewer(ctx context.Context, token string) (*Reviewer, error) {
	cfg := g.setup.Load().config
	credential, err := identity.Identify(ctx, cfg, token)
	if err != nil || !cfg.HasReviewers() {
		return nil, ErrNotReviewer
	}
	return &Reviewer{g, credential}, nil
}

// Owner returns the one who decides under a config with no reviewers. The owner has no token, so the program must make sure that a person is asking.
func (g *Gateway) Owner() (*Reviewer, error) {
	cfg := g.setup.Load().config
	if cfg.HasReviewers() {
		return nil, errors.New("the config names reviewers, so there is no owner: give a reviewer's token")
	}
	credential, err := identity.Identify(context.Background(), cfg, "")
	return &Reviewer{g, credential}, err
}

func (r *Reviewer) who() (review.Reviewer, error) {
	who, ok := r.credential.Reviewer(r.gateway.setup.Load().config)
	if !ok {
		return who, ErrNotReviewer
	}
	return who, nil
}

// Pending returns the requests that wait for a decision, oldest first, without their arguments.
func (r *Reviewer) Pending(ctx context.Context) ([]Request, error) {
	if _, err := r.who(); err != nil {
		return nil, err
	}
	return r.gateway.ledger.Pending(ctx)
}

// Request returns one request, with its arguments and preview while it is open.
func (r *Reviewer) Request(ctx context.Context, id string) (Request, error) {
	if _, err := r.who(); err != nil {
		return Request{}, err
	}
	return r.gateway.ledger.Request(ctx, id)
}

// Approve adds this reviewer's approval to a request, which stays pending if it needs more. It runs nothing: a caller that waits or resumes does.
func (r *Reviewer) Approve(ctx context.Context, id, reason string) (Request, error) {
	who, err := r.who()
	if err != nil {
		return Request{}, err
	}
	return r.gateway.ledger.Approve(ctx, id, who, reason)
}

// Reject ends a request. The caller is told the reason.
func (r *Reviewer) Reject(ctx context.Context, id, reason string) (Request, error) {
	who, err := r.who()
	if err != nil {
		return Request{}, err
	}
	return r.gateway.ledger.Reject(ctx, id, who, reason)
}

// Events yields the audit log, oldest first.
func (r *Reviewer) Events(ctx context.Context) iter.Seq2[Event, error] {
	_, err := r.who()
	if err == nil {
		err = r.gateway.ledger.WriteOutcomes()
	}
	if err != nil {
		return func(yield func(Event, error) bool) { yield(Event{}, err) }
	}
	return r.gateway.ledger.Events(ctx, audit.Filter{})
}

// Verify checks the whole audit log, as `tollgate audit verify` does.
func (r *Reviewer) Verify(ctx context.Context) (Verification, error) {
	if _, err := r.who(); err != nil {
		return Verification{}, err
	}
	return r.gateway.ledger.Verify(ctx)
}

// Link returns a link that signs one browser in to the console, while [Gateway.ListenAndServe] runs.
func (r *Reviewer) Link() (string, error) {
	server := r.gateway.web.Load()
	if server == nil {
		return "", errors.New("this gateway serves no console now: start ListenAndServe first")
	}
	return server.Link(r.credential)
}
