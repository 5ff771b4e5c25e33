package ledger

import (
	"errors"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

func TestWhatWasStoredBeforeARotationStillWorks(t *testing.T) {
	g := start(t, t.TempDir())
	other := start(t, g.dir)
	id := g.hold(write(), ask)
	check(t, other.Rotate(t.Context()))
	check(t, g.Rotate(t.Context()))
	other.approve(id)
	if g.request(id).Digest == "" {
		t.Fatal("the request cannot be read")
	}
	g.run(write(), ask, call.Executed)
	g.wantLog("decision review rule", "rotated", "rotated", "approval approved", "decision allow approved", "outcome executed")
	if events := g.events(); events[0].Key == events[5].Key || events[0].Digest != events[4].Digest {
		t.Fatal(events)
	}
}

// asFirstSecret writes to the database as a process would that has only that.
func (g *gateway) asFirstSecret(do func(store.Tx, *keys.Key) error) {
	g.t.Helper()
	key, err := keys.Load(g.key.Path)
	check(g.t, err)
	check(g.t, g.database().Write(func(tx store.Tx) error { return do(tx, key) }))
}

func (g *gateway) approveAsFirstSecret(id string) {
	g.asFirstSecret(func(tx store.Tx, key *keys.Key) error {
		table := review.Table{Tx: tx, Key: key}
		r, err := table.Get(id)
		check(g.t, err)
		check(g.t, r.Approve(review.Vote{Reviewer: owner, Time: g.now()}))
		return table.Put(r)
	})
}

func TestARetiredSecretApprovesNothing(t *testing.T) {
	g := start(t, t.TempDir())
	g.approveAsFirstSecret(g.hold(write(), ask))
	g.run(write(), ask, call.Executed) // which shows that the row is well made

	check(t, start(t, g.dir).Rotate(t.Context()))
	g.approveAsFirstSecret(g.hold(write(), ask))
	g.admit(write(), ask, Denied)

	g.approveAsFirstSecret(g.hold(write(), ask))
	check(t, g.Rotate(t.Context())) // which must not vouch for it
	g.admit(write(), ask, Denied)
}

func TestARetiredSecretRatifiesNothing(t *testing.T) {
	g := start(t, t.TempDir())
	put := func(tx store.Tx, key *keys.Key) error {
		table, v := stored.Table{Tx: tx, Key: key, Now: g.now()}, &stored.Version{Path: "p", Number: 12, State: stored.Ratified}
		return errors.Join(table.Put(v), table.PutSet(stored.Set{Versions: []*stored.Version{v}}))
	}
	read := func(table stored.Table) error { return errOf(table.Set()) }
	g.asFirstSecret(put)
	check(t, g.Rotate(t.Context()))
	check(t, g.ReadPolicies(read))
	g.asFirstSecret(put)
	changed := g.ChangePolicies(func(table stored.Table) (audit.Event, error) { return audit.Event{}, read(table) })
	if err := g.ReadPolicies(read); !errors.Is(err, stored.ErrDamaged) || !errors.Is(changed, stored.ErrDamaged) {
		t.Fatal(err, changed)
	}
}

func TestAGatewayDoesNotGoBackToARetiredSecret(t *testing.T) {
	g := start(t, t.TempDir())
	id := g.hold(write(), ask)
	check(t, g.Rotate(t.Context()))
	check(t, g.Close())
	g.exec("DELETE FROM events WHERE seq > 1")
	g.exec("DELETE FROM keys WHERE since > 0")
	g.approveAsFirstSecret(id)

	g = start(t, g.dir)
	if _, err := g.Admit(t.Context(), write(), ask); !errors.Is(err, errUnrotated) {
		t.Fatal(err)
	}
	command, err := Open(t.Context(), storage(t, g.dir), nil)
	check(t, err)
	check(t, errors.Join(command.Restored(t.Context(), "on purpose"), command.Close()))
	g.hold(write(), ask)
	g.report()
}
