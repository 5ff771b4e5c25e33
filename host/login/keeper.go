package login

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// trustCache is how long a login is used before the store is asked again, and so how soon a login or logout is noticed.
const trustCache = time.Second

// A Keeper puts the stored logins to use, and keeps them fresh.
type Keeper struct {
	// Store is set before the first request. If it is nil, nobody has logged in.
	Store *ledger.Ledger

	ctx     context.Context
	stop    context.CancelFunc
	working sync.RWMutex // read-locked by each use of Store
}

// NewKeeper returns a keeper with no store yet.
func NewKeeper() *Keeper {
	k := new(Keeper)
	k.ctx, k.stop = context.WithCancel(context.Background())
	return k
}

// Close waits until the refreshes in flight are stored, since each has spent the token before it. Store may then be closed.
func (k *Keeper) Close() {
	k.stop()
	k.working.Lock()
	defer k.working.Unlock()
}

func (k *Keeper) use(work func() (grant, error)) (grant, error) {
	k.working.RLock()
	defer k.working.RUnlock()
	if k.ctx.Err() != nil {
		return grant{}, errors.New("the gateway is stopping")
	}
	return work()
}

// Transport returns what carries the requests of one session with a server.
func (k *Keeper) Transport(a Account) http.RoundTripper {
	if a.Server.HasOwnCredentials() {
		return anywhere()
	}
	return &bearer{tokens: tokens{Account: a, keeper: k}, home: a.serverWeb().server}
}

// tokens is one session's view of a login.
type tokens struct {
	Account
	keeper  *Keeper
	cached  atomic.Pointer[reading]
	renewal singleflight.Group
}

type reading struct {
	grant
	at time.Time
}

// stored returns the login as it is in the store. A client's own token is kept in memory only: another costs nothing.
func (t *tokens) stored() (grant, error) {
	if !t.Server.OAuth.ClientCredentials {
		return t.keeper.use(func() (grant, error) { return t.load(t.keeper.ctx, t.keeper.Store) })
	}
	if last := t.cached.Load(); last != nil {
		return last.grant, nil
	}
	return grant{}, nil
}

// current returns the login to send a request with, which is renewed first if that is due.
func (t *tokens) current(ctx context.Context) (g grant, err error) {
	last := t.cached.Load()
	if last != nil && (last.usable() || !t.renewable(last.grant)) && time.Since(last.at) < trustCache {
		return last.grant, nil
	}
	if g, err = t.stored(); err != nil {
		return g, err
	}
	t.cached.CompareAndSwap(last, &reading{g, time.Now()})
	if !t.renewable(g) || g.usable() && !g.due() {
		return g, nil
	}
	renewed, err := t.replace(ctx, g)
	if err != nil && g.usable() { // the issuer may be back before it expires
		return g, nil
	}
	return renewed, err
}

func (t *tokens) renewable(g grant) bool { return g.Refresh != "" || t.Server.OAuth.ClientCredentials }

// replace returns the login with another token than stale's, if there can be one. All who wait for it share one request.
func (t *tokens) replace(ctx context.Context, stale grant) (grant, error) {
	renewal := t.renewal.DoChan(stale.Access, func() (any, error) {
		g, err := t.renew(stale)
		if err == nil {
			t.cached.Store(&reading{g, time.Now()})
		}
		return g, err
	})
	select {
	case result := <-renewal:
		return result.Val.(grant), result.Err
	case <-ctx.Done():
		return stale, context.Cause(ctx)
	}
}

func (t *tokens) renew(stale grant) (grant, error) {
	settled := func(g grant) bool { // an issuer may give the same token a longer life
		return !t.renewable(g) || g.usable() && (g.Access != stale.Access || !g.Expires.Equal(stale.Expires))
	}
	g, err := t.stored()
	if err != nil || settled(g) {
		return g, err
	}
	if t.Server.OAuth.ClientCredentials {
		return t.actAsClient(t.keeper.ctx, g)
	}
	return t.keeper.use(func() (grant, error) {
		return t.update(t.keeper.ctx, t.keeper.Store, func(g grant) (grant, error) {
			if settled(g) { // another session or process came first
				return g, nil
			}
			return t.refresh(g)
		})
	})
}
