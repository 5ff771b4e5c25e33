package store

import (
	"path/filepath"
	"testing"
)

// A row of a table that is left out would count as damaged after a rotation.
func TestResealKnowsEveryTableWithSealedRows(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Read(func(tx Tx) error {
		tables, err := Texts(tx, "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'sealed' AND t.name <> 'recordings'")
		for _, table := range tables {
			if sealedRows[table] == nil {
				t.Error("add to sealedRows:", table)
			}
		}
		if len(tables) != len(sealedRows) {
			t.Error(tables)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
