package ledger

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func TestPingFailsWhileTheStoreTakesNoEvent(t *testing.T) {
	g := start(t, t.TempDir())
	refuse := func(table, change string) (mend func()) {
		if pgtest.Rerunning() {
			g.exec("ALTER TABLE " + table + " ADD CONSTRAINT no_room CHECK (false) NOT VALID")
			return func() { g.exec("ALTER TABLE " + table + " DROP CONSTRAINT no_room") }
		}
		g.exec("CREATE TRIGGER no_room BEFORE " + change + " ON " + table + " BEGIN SELECT RAISE(ABORT, 'no_room'); END")
		return func() { g.exec("DROP TRIGGER no_room") }
	}
	check(t, g.Ping())
	mend := refuse("clock", "UPDATE")
	wantRefusal(t, g.Ping(), "no_room")
	mend()
	g.admit(write(), deny, Denied)
	check(t, g.Ping())

	mend = refuse("events", "INSERT")
	wantRefusal(t, errOf(g.Admit(t.Context(), write(), allow)), "no_room")
	check(t, g.write(func(*txn) error { return nil }))
	wantRefusal(t, g.Ping(), "no_room")
	mend()
	check(t, g.Ping())
	check(t, g.Ping())
	g.wantLog("decision deny rule", "store_back")
}
