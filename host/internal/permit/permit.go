// Package permit mints and redeems permits, the only way to make the executor run a call.
// A permit carries the call that it was minted for, lives a minute, and is redeemed at most once.
package permit

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// Lifetime is how long a permit may wait to be redeemed.
const Lifetime = 60 * time.Second

// The reasons to refuse a permit.
var (
	ErrInvalid = errors.New("the permit was not minted by this gateway")
	ErrExpired = errors.New("the permit has expired: make the call again")
	ErrSpent   = errors.New("the permit has been spent")
)

// A Permit allows one call to run once. It is good only at the address where it was minted.
type Permit struct {
	self            *Permit
	minter          *Minter
	call            *call.Call
	digest, ruleSet call.Digest
	minted          time.Time
	spent           atomic.Bool
}

// Binding returns the digests of the call and of the rule set under which it was permitted.
func (p *Permit) Binding() (digest, ruleSet call.Digest) { return p.digest, p.ruleSet }

// Minted returns when p was.
func (p *Permit) Minted() time.Time { return p.minted }

// A Minter makes permits. Only the ledger holds one.
type Minter struct {
	_ byte // values of no size may share an address, and the address is the identity
}

// A Redeemer accepts the permits of one Minter, and cannot make any.
type Redeemer struct{ minter *Minter }

// New returns a matching pair.
func New() (*Minter, *Redeemer) {
	m := new(Minter)
	return m, &Redeemer{m}
}

// Mint returns a permit for c, which has the given digest and was judged by ruleSet.
func (m *Minter) Mint(c *call.Call, digest, ruleSet call.Digest) *Permit {
	p := &Permit{minter: m, call: c, digest: digest, ruleSet: ruleSet, minted: time.Now()}
	p.self = p
	return p
}

// Redeem spends p and returns its call.
func (r *Redeemer) Redeem(p *Permit) (*call.Call, error) {
	switch {
	case p == nil || p.self != p || p.minter == nil || p.minter != r.minter:
		return nil, ErrInvalid
	case time.Since(p.minted) >= Lifetime:
		return nil, ErrExpired
	case p.spent.Swap(true):
		return nil, ErrSpent
	}
	return p.call, nil
}
