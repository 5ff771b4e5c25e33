package ledger

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), pgtest.Password) {
		t.Fatalf("got %v, want %q and no password", err, text)
	}
}

func (g *gateway) saved() (file string) {
	g.t.Helper()
	file = filepath.Join(g.t.TempDir(), "backup.db")
	if report, err := g.Backup(g.t.Context(), file); err != nil || !report.Valid {
		g.t.Fatal(report, err)
	}
	return file
}

// elsewhere returns an empty store with the gateway's key.
func (g *gateway) elsewhere() config.Storage {
	return config.Storage{State: g.t.TempDir(), Database: pgtest.Database(g.t), KeyFile: filepath.Join(g.dir, keyFile)}
}

func TestBackupOfALiveStoreIsWhole(t *testing.T) {
	g := start(t, t.TempDir())
	g.setSecret("login", "token")
	g.see(version(1))
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if err := g.flood(); err != nil {
				t.Error(err)
			}
		})
	}
	g.run(write(), allow, call.Executed)
	file := g.saved()
	all.Wait()
	wantRefusal(t, errOf(g.Backup(t.Context(), file)), "never overwritten")
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "*")); len(left) != 1 {
		t.Fatal(left)
	}

	s := g.elsewhere()
	check(t, errOf(Restore(t.Context(), s, file, "")))
	restored := startOn(t, s)
	if restored.wantSecret("login", "token"); restored.count(audit.Decision) == 0 || restored.see(version(2)) == nil {
		t.Fatal("the log or the pins are gone")
	}
}

func TestRestoreVoidsWhatWasOpenAndTheLogVerifies(t *testing.T) {
	g := start(t, t.TempDir())
	running, rejected := ticket(writeTool, `{"running":1}`), g.hold(ticket(writeTool, `{"rejected":1}`), ask)
	check(t, errOf(g.Reject(t.Context(), rejected, owner, "")))
	begun := g.hold(running, ask)
	g.approve(begun)
	g.admit(running, ask, Permitted)
	grant, pending := g.grant(), g.hold(ticket(writeTool, `{}`), ask)
	file := g.saved()
	g.run(write(), grantable, call.Executed) // which leaves a note of an event that the backup lacks
	lost := len(g.events())
	before, err := os.ReadFile(file)
	check(t, err)

	s, aside := storage(t, g.dir), filepath.Join(t.TempDir(), "aside.db")
	wantRefusal(t, errOf(Restore(t.Context(), s, file, "")), "--replace")
	wantRefusal(t, errOf(Restore(t.Context(), s, file, file)), "never overwritten")
	result, err := Restore(t.Context(), s, file, aside)
	if after, _ := os.ReadFile(file); err != nil || !result.Log.Valid || result.Voided != (Voided{3, 1}) || !bytes.Equal(before, after) {
		t.Fatal(result, result.Log.Fault, err)
	}
	for id, want := range map[string]review.State{grant.Request: review.Void, pending: review.Void, begun: review.Unknown, rejected: review.Rejected} {
		g.wantState(id, want)
	}
	later := g.hold(like(1), grantable)
	g.checkNotes() // which finds the note excused
	if g.wantState(later, review.Pending); len(g.grants()) != 0 || g.count(audit.Restored) != 1 {
		t.Fatal(g.events())
	}
	if kept, err := Restore(t.Context(), g.elsewhere(), aside, ""); err != nil || kept.Log.Events <= int64(lost) {
		t.Fatal("what was replaced is lost:", kept, err)
	}
}

func TestBadBackupChangesNothing(t *testing.T) {
	g, stranger := start(t, t.TempDir()), start(t, t.TempDir())
	g.run(write(), allow, call.Executed)
	whole, err := os.ReadFile(g.saved())
	check(t, err)
	foreign, err := os.ReadFile(stranger.saved())
	check(t, err)
	newer := slices.Clone(whole)
	newer[63] = 99 // the user_version of SQLite's header
	s, file := g.elsewhere(), filepath.Join(t.TempDir(), "bad.db")
	for want, content := range map[string][]byte{
		"holds nothing":    nil,
		"not a backup":     bytes.Repeat([]byte("text\n"), 1000),
		"malformed":        whole[:len(whole)/2],
		"does not verify":  bytes.ReplaceAll(whole, []byte(`"verdict":"allow"`), []byte(`"verdict":"ALLOW"`)),
		"written with":     foreign,
		"upgrade tollgate": newer,
	} {
		check(t, os.WriteFile(file, content, 0o600))
		wantRefusal(t, errOf(Restore(t.Context(), s, file, "")), want)
		if _, err := Open(t.Context(), s, nil); !errors.Is(err, ErrNoState) {
			t.Fatal(want, err)
		}
	}
	wantRefusal(t, errOf(Restore(t.Context(), config.Storage{State: t.TempDir()}, file, "")), "without its key")
}

// The fixture is the state folder that a gateway of format 1 left, after a read, a write that was approved
// with a grant and ran, and a write that waits. On PostgreSQL it is moved there first.
func TestStoreOfFormat1OpensWhole(t *testing.T) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer archive.Close()
	s := config.Storage{State: t.TempDir(), Database: pgtest.Database(t)}
	check(t, os.CopyFS(s.State, archive))
	if header, err := os.ReadFile(filepath.Join(s.State, databaseFile)); err != nil || header[63] != 1 {
		t.Fatal("the fixture is not of format 1:", err)
	}
	shiftClock(t, time.Until(time.Date(2027, 1, 2, 10, 25, 21, 0, time.UTC).Add(time.Minute)))
	if s.Database != "" {
		check(t, errOf(Move(t.Context(), s, "")))
	}
	g := startOn(t, s)
	g.wantLog("pinned", "decision allow rule", "outcome executed", "decision review rule", "approval approved", "granted",
		"decision allow approved", "outcome executed", "decision review rule")
	requests, err := g.Requests(t.Context(), review.Filter{})
	if check(t, err); len(requests) != 2 || requests[1].State != review.Executed || len(g.grants()) != 1 || g.grants()[0].Request != requests[1].ID {
		t.Fatal(requests, g.grants())
	}
	if waiting := g.request(requests[0].ID); string(waiting.Arguments) != `{"path":"pending.txt","content":"waits"}` {
		t.Fatal(waiting)
	}
	if spent, err := g.Stored(t.Context(), "local", requests[1].ID); err != nil || spent.End.Answer == nil {
		t.Fatal(spent, err)
	}
	check(t, g.db.Read(func(tx store.Tx) error {
		if pins, err := store.Int(tx, "SELECT count(*) FROM pins"); pins != 4 {
			t.Error(pins, err)
		}
		return nil
	}))
	if g.see(call.NewTool("project", call.Digest{}, "write_file", writeTool.Definition)) == nil {
		t.Fatal("a pin is gone")
	}
	g.approve(requests[0].ID)
	g.events()
}

func TestMoveKeepsApprovalsAndFreezesTheFile(t *testing.T) {
	if !pgtest.Rerunning() {
		t.Skip("runs under TestOnPostgreSQL")
	}
	old := startOn(t, config.Storage{State: t.TempDir()})
	old.grant()
	events, s := old.events(), config.Storage{State: old.dir, Database: pgtest.Database(t)}
	wantRefusal(t, errOf(Create(t.Context(), s)), "tollgate store move")

	taken := old.elsewhere()
	startOn(t, taken).admit(write(), deny, Denied)
	taken.State = old.dir
	wantRefusal(t, errOf(Move(t.Context(), taken, "")), "--replace") // after which the file is not frozen

	if result, err := Move(t.Context(), s, ""); err != nil || !result.Log.Valid || result.Log.Events != int64(len(events)) {
		t.Fatal(result, err)
	}
	wantRefusal(t, errOf(old.Admit(t.Context(), write(), grantable)), "has moved to PostgreSQL")
	g := startOn(t, s)
	g.run(write(), grantable, call.Executed)
	g.run(like(1), grantable, call.Executed)
	g.events()
	s.Database = pgtest.Database(t)
	wantRefusal(t, errOf(Move(t.Context(), s, "")), "moved before")
}
