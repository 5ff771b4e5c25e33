package console

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/store"
)

func TestAPageOfASearchForTextLooksAtOneWindow(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	l, err := ledger.Create(t.Context(), config.Storage{State: dir})
	check(err)
	defer l.Close()
	key, err := keys.Load(filepath.Join(dir, "key"))
	check(err)
	db, err := store.Open(filepath.Join(dir, "tollgate.db"))
	check(err)
	defer db.Close()
	check(db.Write(func(tx store.Tx) error {
		w := audit.NewWriter(key)
		check(w.Begin(tx))
		for seq := 1; seq <= 2*textWindow+3; seq++ {
			check(w.Append(&audit.Event{Type: audit.Approval, Reason: map[bool]string{true: "Needle"}[seq <= 5]}))
		}
		return w.End(tx)
	}))
	var pages [][]int64
	for c, before := New(l, nil, nil), int64(0); pages == nil || before > 0; {
		page, err := c.events(t.Context(), audit.Filter{Text: "needle", Before: before, Last: 2})
		check(err)
		var found []int64
		for _, e := range page.Events {
			found = append(found, e.Seq)
		}
		pages, before = append(pages, found), page.Next
	}
	if got := fmt.Sprint(pages); got != "[[] [5 4] [3 2] [1]]" {
		t.Fatal(got)
	}
}
