package audit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

var (
	background = context.Background()
	epoch      = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	logTables  = []string{"events", "keys", "audit_waypoints", "audit_terms", "audit_signed"}
)

// A site is a Log whose steps fail the test when they go wrong. Its clock moves a second each time that it is read.
type site struct {
	*Log
	t     fataler
	dir   string
	ticks *int
}

func newSite(t *testing.T) *site {
	db, _ := open(t)
	s := &site{Log: &Log{DB: db}, t: t, dir: t.TempDir(), ticks: new(int)}
	for _, table := range logTables {
		s.exec("CREATE TABLE old_" + table + " AS SELECT * FROM " + table)
	}
	return s.anew(t)
}

// fileSite is a site on SQLite, for fuzzing and benchmarks.
func fileSite(t testing.TB) *site {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return (&site{Log: &Log{DB: db}, dir: t.TempDir(), ticks: new(int)}).anew(t)
}

// anew empties the site, which is much quicker than making another.
func (s *site) anew(t fataler) *site {
	s.t = t
	for _, table := range logTables[:4] {
		s.exec("DELETE FROM " + table)
	}
	s.exec("UPDATE audit_signed SET size = 0")
	check(t, os.RemoveAll(filepath.Join(s.dir, "checkpoints")))
	check(t, os.WriteFile(filepath.Join(s.dir, "key"), fmt.Appendf(nil, "%x\n", secret), 0o600))
	return s.process("checkpoints")
}

// process returns another gateway on the same database, with its checkpoints in the given folder.
func (s *site) process(folder string) *site {
	key, err := keys.Load(filepath.Join(s.dir, "key"))
	check(s.t, err)
	return s.withKey(key, folder)
}

func (s *site) withKey(key *keys.Key, folder string) *site {
	w := NewWriter(key)
	return &site{t: s.t, dir: s.dir, ticks: s.ticks, Log: &Log{
		DB: s.DB, Key: key, Checkpoints: Folder(filepath.Join(s.dir, folder)),
		Now: func() time.Time { *s.ticks++; return epoch.Add(time.Duration(*s.ticks) * time.Second) },
		Write: func(do func(store.Tx, *Writer) error) error {
			return s.DB.Write(func(tx store.Tx) error {
				if err := w.Begin(tx); err != nil {
					return err
				}
				if err := do(tx, w); err != nil {
					return err
				}
				return w.End(tx)
			})
		},
	}}
}

func (s *site) exec(sql string, args ...any) {
	s.t.Helper()
	check(s.t, s.DB.Write(func(tx store.Tx) error { return tx.Exec(sql, args...) }))
}

func (s *site) record(events ...Event) {
	s.t.Helper()
	check(s.t, s.Write(func(_ store.Tx, w *Writer) error {
		for _, e := range events {
			if e.Time.IsZero() {
				e.Time = s.Now()
			}
			check(s.t, w.Append(&e))
		}
		return nil
	}))
}

func (s *site) add(n int) {
	s.t.Helper()
	s.record(slices.Repeat([]Event{{Type: Decision, Verdict: "deny", Tool: "read"}}, n)...)
}

func (s *site) sign() Checkpoint {
	s.t.Helper()
	c, err := s.Checkpoint(background)
	check(s.t, err)
	return c
}

func (s *site) rotate() { s.t.Helper(); check(s.t, s.Rotate(background, s.Key.Grow)) }

func (s *site) held() extent {
	x, err := s.extent()
	check(s.t, err)
	return x
}

func (s *site) all(f Filter) (events []Event) {
	s.t.Helper()
	for e, err := range Events(background, s.DB, f) {
		check(s.t, err)
		events = append(events, e)
	}
	return events
}

// pruneThrough prunes the events up to seq, which must not be the last.
func (s *site) pruneThrough(seq int64) {
	s.t.Helper()
	_, err := s.Prune(background, s.all(Filter{After: seq, Before: seq + 2})[0].Time)
	if check(s.t, err); s.held().base != seq {
		s.t.Fatal("pruned through", s.held().base, "and not", seq)
	}
}

func (s *site) backUp()  { s.copyTables("", "old_") }
func (s *site) restore() { s.copyTables("old_", "") }

func (s *site) copyTables(from, to string) {
	for _, table := range logTables {
		s.exec("DELETE FROM " + to + table)
		s.exec("INSERT INTO " + to + table + " SELECT * FROM " + from + table)
	}
}

func (s *site) sound(outside ...string) Report {
	s.t.Helper()
	r, err := s.Verify(background, outside...)
	if check(s.t, err); !r.Valid {
		s.t.Fatal("a false alarm:", *r.Fault)
	}
	return r
}

func (s *site) fault(outside ...string) Fault {
	s.t.Helper()
	r, err := s.Verify(background, outside...)
	if check(s.t, err); r.Valid {
		s.t.Fatal("the log passes:", r)
	}
	return *r.Fault
}

func (s *site) fails(kind string, seq int64, outside ...string) {
	s.t.Helper()
	if f := s.fault(outside...); f.Kind != kind || f.Seq != seq {
		s.t.Fatal("got", f, "and not", kind, "at", seq)
	}
}

func failsWith(t fataler, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatal("got", err, "and not", want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// An outsider needs only x/mod/sumdb to check a checkpoint against an export.
func TestCheckpointsAgreeWithTheLibrary(t *testing.T) {
	s := newSite(t)
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	public, err := s.PublicKeys()
	check(t, err)
	verifier, err := note.NewVerifier(public[0].Key)
	check(t, err)
	var size int64
	for _, more := range []int{0, 1, 1, 1, 252, 1, 1, 255, 300, blocksPerWrite * blockSize} {
		s.add(more)
		for body, err := range Bodies(t.Context(), s.DB, Filter{After: size}) {
			check(t, err)
			hashes, err := tlog.StoredHashes(size, body, read)
			check(t, err)
			size, stored = size+1, append(stored, hashes...)
		}
		root, err := tlog.TreeHash(size, read)
		check(t, err)
		n, err := note.Open([]byte(s.process("checkpoints").sign().Note), note.VerifierList(verifier))
		if check(t, err); !strings.HasPrefix(n.Text, fmt.Sprintf("%s\n%d\n%s\ntime 2026-", verifier.Name(), size, root)) {
			t.Fatalf("for %d events with the root %s:\n%s", size, root, n.Text)
		}
	}
}

func TestCheckpointsAreThinnedOut(t *testing.T) {
	s := newSite(t)
	for range 70 {
		s.add(1)
		s.sign()
	}
	sizes, err := s.Checkpoints.sizes()
	if check(t, err); len(sizes) < 4 || len(sizes) > 9 || sizes[0] != 1 || sizes[len(sizes)-1] != 70 {
		t.Fatal(sizes)
	}
}

func TestADamagedCheckpointIsNamed(t *testing.T) {
	s := newSite(t)
	s.add(3)
	c := s.sign()
	forged := strings.Replace(c.Note, "\n3\n", "\n2\n", 1)
	s.fails(BadCheckpoint, 0, forged)
	check(t, os.WriteFile(s.Checkpoints.path(3), []byte(forged), 0o600))
	s.fails(BadCheckpoint, 3)
	s.add(1)
	failsWith(t, errOf(s.Checkpoint(t.Context())), s.Checkpoints.path(3))
}

// G26.
func TestRotationKeepsOldEventsAndRetiresTheOldSecret(t *testing.T) {
	s := newSite(t)
	running := s.process("checkpoints")
	stolen, err := keys.Parse(fmt.Sprintf("%x", secret), "the thief")
	check(t, err)
	running.add(300)
	sealed, blinded := running.Key.Seal([]byte("old"), nil), s.Key.Blind([]byte("call"))
	s.backUp()
	s.rotate()
	if plain, err := running.Key.Unseal(s.Key.Seal([]byte("new"), nil), nil); err != nil || string(plain) != "new" {
		t.Fatal("a running gateway cannot read what is sealed now:", err)
	}
	running.add(1)
	events := s.all(Filter{After: 299})
	if events[0].Key != s.Key.ID || events[1].Type != Rotated || events[1].Key == s.Key.ID || events[2].Key != events[1].Key {
		t.Fatal(events)
	}
	if errOf(stolen.Unseal(running.Key.Seal(nil, nil), nil)) == nil || errOf(s.Key.Unseal(sealed, nil)) != nil || s.process("x").Key.Blind([]byte("call")) != blinded {
		t.Fatal("sealing did not move on, or what is old no longer works")
	}
	s.process("replica").sound()

	thief := s.withKey(stolen, "thief")
	failsWith(t, thief.Write(func(store.Tx, *Writer) error { return nil }), "lacks the secret")
	s.exec("DELETE FROM keys")
	thief.add(1)
	s.fails(RetiredKey, 303)
	failsWith(t, errOf(s.Checkpoint(t.Context())), "retired")

	s.restore() // to before the rotation, which the thief then calls deliberate
	check(t, thief.Write(func(_ store.Tx, w *Writer) error {
		return w.Append(&Event{Type: Restored, Time: s.Now(), Details: []byte(`{"excused":"2100-01-01T00:00:00Z"}`)})
	}))
	s.fails(RolledBack, 1)
	failsWith(t, errOf(s.Checkpoint(t.Context())), "lacks events")
}

func TestADeliberateRestoreIsToldFromARollback(t *testing.T) {
	s := newSite(t)
	replica, asleep := s.process("replica"), s.process("asleep")
	s.add(300)
	s.sign()
	s.backUp()
	s.rotate()
	s.add(600)
	outside := s.sign().Note
	replica.sign()
	asleep.sign()
	s.restore()
	s.fails(RolledBack, 301)

	check(t, s.Restored(t.Context(), "the disk failed"))
	if r := replica.sound(outside); len(r.Restores) != 1 || r.Restores[0].Signed != 901 || r.Restores[0].Reason != "the disk failed" {
		t.Fatal(r)
	}
	if last := s.all(Filter{Last: 1})[0]; last.Key == s.Key.ID {
		t.Fatal("the retired secret is back in force")
	}
	s.add(700)
	replica.sign()
	s.pruneThrough(400) // which takes the restored event
	if r := s.sound(outside); r.Excused != 1 || !strings.Contains(r.Unproven, "does NOT match 1 of the checkpoints") {
		t.Fatal(r)
	}
	asleep.sign()

	s.backUp()
	s.add(5)
	s.sign()
	s.restore()
	s.fails(RolledBack, s.held().last+1)
}

func TestARestoreUnderAWrongClockExcusesNoLaterCut(t *testing.T) {
	s := newSite(t)
	s.add(5)
	s.backUp()
	*s.ticks += 1e9
	s.add(5)
	s.sign()
	*s.ticks = 0
	s.restore()
	check(t, s.Restored(t.Context(), "the disk failed"))
	for _, folder := range []string{"checkpoints", "fresh"} {
		s.add(600)
		last := s.process(folder).sign()
		s.exec("DELETE FROM events WHERE seq = $1", last.Size)
		s.process(folder).fails(CutOff, last.Size)
		failsWith(t, errOf(s.process(folder).Checkpoint(t.Context())), "lacks events")
		check(t, s.Restored(t.Context(), "and again"))
		s.sound(last.Note)
	}
}

func TestPruningHidesNothing(t *testing.T) {
	for name, c := range map[string]struct{ sql, kind string }{
		"an edit":             {"UPDATE events SET mac = body WHERE seq = 200", Altered},
		"a gap":               {"DELETE FROM events WHERE seq = 200", Missing},
		"a cut":               {"DELETE FROM events WHERE seq > 900", CutOff},
		"a start":             {"DELETE FROM events WHERE seq < 200", Missing},
		"a start to waypoint": {"DELETE FROM events WHERE seq <= 256", Missing},
	} {
		s := newSite(t)
		s.add(1000)
		s.pruneThrough(100)
		s.exec(c.sql)
		before := s.fault()
		if n, err := s.process("checkpoints").Prune(t.Context(), s.Now()); err == nil || n != 0 || before.Kind != c.kind || s.fault() != before {
			t.Error(name, n, err, before, s.fault())
		}
	}
}

func TestOfTwoProcessesThatPruneAtOnceTheSlowerSpoilsNothing(t *testing.T) {
	s := newSite(t)
	s.add(200)
	slow := s.process("checkpoints")
	slow.sign()
	write, overtake := slow.Write, sync.OnceFunc(func() { s.pruneThrough(150); s.add(blockSize); s.sign() })
	slow.Write = func(do func(store.Tx, *Writer) error) error { overtake(); return write(do) }
	check(t, errOf(slow.Prune(t.Context(), s.all(Filter{After: 100})[0].Time)))
	s.sound()
	s.pruneThrough(180)
}

func TestPruningThatIsCutShortLeavesASoundLog(t *testing.T) {
	s := newSite(t)
	s.add(3*prunedPerWrite + 7)
	write := s.Write
	s.Write = func(do func(store.Tx, *Writer) error) error {
		defer s.process("checkpoints").sound()
		return write(do)
	}
	s.pruneThrough(3*prunedPerWrite + 3)
	if r := s.sound(); r.Events != 5 || r.Pruned != 3*prunedPerWrite+3 || !strings.Contains(r.Unproven, "were pruned") {
		t.Fatal(r)
	}
	check(t, s.DB.Read(func(tx store.Tx) error {
		if n, err := store.Int(tx, "SELECT (SELECT count(*) FROM audit_terms) + (SELECT count(*) FROM audit_waypoints)"); n != 1 || err != nil {
			t.Error("rows left in the index:", n, err)
		}
		return nil
	}))
	s.process("empty").sound()
}

func TestADoctoredIndexIsFoundAndMended(t *testing.T) {
	for _, sql := range []string{
		"UPDATE audit_terms SET hashes = substr(hashes, 1, 2) WHERE id = 1",
		"DELETE FROM audit_terms WHERE id = 1",
		"UPDATE audit_terms SET seal = hashes WHERE id = 1",
		"UPDATE audit_waypoints SET excused = 1 WHERE seq = 512",
		"UPDATE audit_waypoints SET latest = 0 WHERE seq = 512",
		"DELETE FROM audit_waypoints WHERE seq = 512",
	} {
		s := newSite(t)
		s.add(800)
		s.sign()
		s.exec(sql)
		s.fails(BadIndex, 257)
		failsWith(t, s.Bundle(t.Context(), new(strings.Builder), Filter{}), "audit reindex")
		check(t, errOf(s.Reindex(t.Context())))
		if s.sound(); s.held().indexed != 768 {
			t.Fatal(s.held())
		}
	}
}
