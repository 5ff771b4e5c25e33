package store

import (
	"fmt"
	"strings"
)

// sealedRows has what picks out one row, as text, of each table with a column named sealed.
// Recordings are left out: they are many, decide nothing, and are soon erased.
var sealedRows = map[string][]string{
	"answers":         {"request"},
	"counters":        {"id"},
	"grants":          {"id"},
	"marks":           {"id"},
	"payloads":        {"request", "kind"},
	"pins":            {"server", "tool", "digest"},
	"policy_set":      {"CAST(revision AS TEXT)"},
	"policy_versions": {"path", "CAST(version AS TEXT)"},
	"requests":        {"id"},
	"secrets":         {"name"},
	"spans":           {"kind", "id"},
}

// Reseal replaces each sealed value with what change makes of it. It holds one table in memory at a time.
func Reseal(tx Tx, change func(sealed []byte) []byte) error {
	tx.(whole).unhurried()
	for table, columns := range sealedRows {
		var conditions []string
		for i, column := range columns {
			conditions = append(conditions, fmt.Sprintf("%s = $%d", column, i+2))
		}
		var updates [][]any
		for row, err := range tx.Query("SELECT sealed, " + strings.Join(columns, ", ") + " FROM " + table) {
			if err != nil {
				return err
			}
			update := []any{change(row.Bytes(0))}
			for i := range columns {
				update = append(update, row.Text(i+1))
			}
			updates = append(updates, update)
		}
		for _, update := range updates {
			if err := tx.Exec("UPDATE "+table+" SET sealed = $1 WHERE "+strings.Join(conditions, " AND "), update...); err != nil {
				return err
			}
		}
	}
	return nil
}
