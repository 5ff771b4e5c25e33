package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

const (
	// storedPoll is how soon an idle gateway notices a ratification, or an edit of the database. A call notices the first at once.
	storedPoll          = 2 * time.Second
	pollsPerModuleCheck = 15
)

// following is what the gateway keeps so as to put a change of the stored policies in force without reading a file.
type following struct {
	sync.Mutex
	life   context.Context // a caller's would turn its cancelling into a fault
	setup  *setup
	file   *policy.Set
	joined *policy.Set
}

// joinStored needs the lock of g.following. It returns the file's rules with the stored ones, for the caller to put in force.
// If those cannot be had, the rules deny every call: refusing the config would let a stored policy keep an older one in force.
func (g *Gateway) joinStored(s *setup, file *policy.Set) (*policy.Set, error) {
	f := &g.following
	found, err := loader.ReadStored(g.ledger, "")
	if err != nil && !errors.Is(err, stored.ErrDamaged) {
		return nil, err
	}
	var joined *policy.Set
	if err == nil {
		if err := g.ledger.NotePolicies(found.Edition.Revision); err != nil {
			return nil, err
		}
		joined, err = g.loadStored(s, file, found)
	}
	if f.life.Err() != nil {
		return nil, context.Cause(f.life)
	}
	if err != nil {
		joined = file.Denying(err, found.Edition)
		g.log.Error("EVERY CALL IS DENIED", "cause", err)
		_ = g.ledger.Record(f.life, "policy_fault", map[string]bool{"damaged": errors.Is(err, stored.ErrDamaged)}) // as is each denial
	}
	f.setup, f.file, f.joined = s, file, joined
	return joined, nil
}

func (g *Gateway) loadStored(s *setup, file *policy.Set, found loader.Stored) (*policy.Set, error) {
	rules, err := found.Rules(s.config)
	if err != nil || len(rules) == 0 {
		return file.With(new(policy.Set), found.Edition), err
	}
	loaded, err := loader.Rules(g.following.life, g.engine, s.config.WithRules(rules), s.own)
	if err != nil {
		return nil, loader.Unfit(err)
	}
	return file.With(loaded, found.Edition), nil
}

// catchUp puts the stored policies in force, if a look at them shows that they are no longer those that are.
func (g *Gateway) catchUp(look func() (revision int64, err error)) error {
	f := &g.following
	f.Lock()
	defer f.Unlock()
	if f.life.Err() != nil {
		return context.Cause(f.life)
	}
	revision, err := look()
	damaged := errors.Is(err, stored.ErrDamaged)
	if err != nil && !damaged {
		return err
	}
	if f.joined.Edition.Holds(revision, time.Now()) && damaged == errors.Is(f.joined.Fault, stored.ErrDamaged) {
		return nil
	}
	rules, err := g.joinStored(f.setup, f.file)
	if err == nil {
		g.gate.SetRules(rules)
	}
	return err
}

// settle returns once no look is under way. After the end of life, none begins.
func (f *following) settle() {
	f.Lock()
	defer f.Unlock()
}

// glance is the look that a call takes. It believes what the last thorough one found.
func (g *Gateway) glance() (int64, error) {
	revision, err := g.ledger.PolicyRevision()
	if fault := g.following.joined.Fault; err == nil && errors.Is(fault, stored.ErrDamaged) {
		err = fault
	}
	return revision, err
}

// followStored takes the thorough looks, which find an edit of the database. Modules are large, and are read less often.
func (g *Gateway) followStored(ctx context.Context) {
	for n, tick := 1, time.Tick(storedPoll); ; n++ {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		_ = g.catchUp(func() (revision int64, err error) { // it is tried again, and a call meanwhile reports the cause itself
			if n%pollsPerModuleCheck == 0 || g.following.joined.Fault != nil {
				found, err := loader.ReadStored(g.ledger, "")
				return found.Edition.Revision, err
			}
			err = g.ledger.ReadPolicies(func(t stored.Table) error {
				set, err := t.Set()
				revision = set.Revision
				return err
			})
			return revision, err
		})
	}
}
