// Package identity tells which principal or reviewer a bearer token stands for, and for how long.
// A token is only ever hashed or verified here: it is not kept, and no error quotes it.
package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
)

type hash = [sha256.Size]byte

// NewToken returns a static token, and the hash by which a config knows it.
func NewToken() (token, sha256Hex string) {
	token = "tollgate_" + rand.Text() + rand.Text()
	sum := sha256.Sum256([]byte(token))
	return token, hex.EncodeToString(sum[:])
}

// A Pass is one credential that was found good.
type Pass struct {
	caller atomic.Pointer[call.Caller]
	valid  context.Context
	// reviews marks a token for the reviewers' audience, whose pass never leaves this package.
	reviews bool
}

// Caller returns the principal with the scopes and groups that it has now.
func (p *Pass) Caller() *call.Caller { return p.caller.Load() }

// Validity returns a context that ends when the credential expires or is withdrawn. The pass must be kept alive as long as that.
func (p *Pass) Validity() context.Context { return p.valid }

// A Refusal says why a caller is no principal. Its reason may be shown to that caller.
type Refusal struct {
	Code   Code
	Reason string
}

// A Code is the kind of a refusal.
type Code string

// The kinds of refusal.
const (
	NoToken    Code = "no_token"
	BadToken   Code = "bad_token"
	Expired    Code = "expired"
	IssuerDown Code = "issuer_down"
)

var (
	noToken = &Refusal{NoToken, "send a token in the header Authorization: Bearer TOKEN"}
	unknown = &Refusal{BadToken, "the token is not that of any principal"}

	notForCalls = &Refusal{BadToken, "the token is a reviewer's, which never calls a tool: get one for the callers' audience"}
)

// A Directory holds the principals of one reading of the config. The zero value holds none.
type Directory struct {
	static    map[hash]*member
	anonymous *member
	issuer    *issuer
}

// A member is a principal that the config names. It outlives a reload that keeps its name and token.
type member struct {
	Pass
	withdraw context.CancelFunc
}

// Next returns the directory that takes the place of d. Passes that cfg still allows get its scopes and
// groups, and the others end. All end with ctx.
func (d *Directory) Next(ctx context.Context, cfg *config.Config, log *slog.Logger) *Directory {
	next, kept := &Directory{static: map[hash]*member{}}, map[*member]bool{}
	renew := func(m *member, name string) *member {
		if m == nil || m.Caller().Principal != name {
			m = &member{}
			m.valid, m.withdraw = context.WithCancel(ctx)
		}
		m.caller.Store(call.NewCaller(name, cfg.Principals[name].Scopes, cfg.Principals[name].Groups, ""))
		kept[m] = true
		return m
	}
	for name, principal := range cfg.Principals {
		if sum, _ := hex.DecodeString(principal.TokenSHA256); len(sum) == sha256.Size {
			next.static[hash(sum)] = renew(d.static[hash(sum)], name)
		}
	}
	if cfg.Anonymous {
		next.anonymous = renew(d.anonymous, config.AnonymousPrincipal)
	} else if d.anonymous != nil {
		d.anonymous.withdraw()
	}
	for _, m := range d.static {
		if !kept[m] {
			m.withdraw()
		}
	}
	switch {
	case d.issuer != nil && cfg.OIDC != nil && d.issuer.OIDC == *cfg.OIDC:
		next.issuer = d.issuer
		return next
	case d.issuer != nil:
		d.issuer.withdraw()
	}
	if cfg.OIDC != nil {
		next.issuer = newIssuer(ctx, *cfg.OIDC, log)
	}
	return next
}

// Anonymous returns the pass of a caller with no token.
func (d *Directory) Anonymous() (*Pass, *Refusal) {
	if d.anonymous == nil {
		return nil, noToken
	}
	return &d.anonymous.Pass, nil
}

// Authenticate returns the pass for a bearer token.
func (d *Directory) Authenticate(ctx context.Context, token string) (*Pass, *Refusal) {
	sum := sha256.Sum256([]byte(token)) // timing tells nothing of the token behind a hash
	if m := d.static[sum]; m != nil {
		return &m.Pass, nil
	}
	if d.issuer == nil {
		return nil, unknown
	}
	pass, refusal := d.issuer.authenticate(ctx, token, sum)
	if refusal == nil && pass.reviews {
		return nil, notForCalls
	}
	return pass, refusal
}
