package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/internal/progress"
)

// A whole is a Tx that can work on whole tables.
type whole interface {
	Tx
	// unhurried lifts the transaction's time limits.
	unhurried()
	tables() ([]string, error)
	// scan gives each row of a table to each, holding only one at a time.
	scan(table string, each func(values []any) error) error
}

// Unhurried lifts the time limits from a transaction that is about to wait for a Copy.
func Unhurried(tx Tx) { tx.(whole).unhurried() }

// Copy makes every table of to hold just the rows of from, whichever kind of database either is.
// Both are up to date, so they have the same tables, with the columns in the same order.
func Copy(to, from Tx) error {
	target, source := to.(whole), from.(whole)
	target.unhurried()
	source.unhurried()
	tables, err := target.tables()
	if err != nil {
		return err
	}
	if has, err := source.tables(); err != nil {
		return err
	} else if !slices.Equal(has, tables) {
		return fmt.Errorf("one store has the tables %q and the other %q: drop any that tollgate did not make", has, tables)
	}
	copying := progress.Begin("copying rows")
	defer copying.End()
	for _, table := range tables {
		table = `"` + strings.ReplaceAll(table, `"`, `""`) + `"`
		if err := to.Exec("DELETE FROM " + table); err != nil {
			return err
		}
		var insert string
		err := source.scan(table, func(values []any) error {
			if insert == "" {
				insert = "INSERT INTO " + table + " VALUES ($1"
				for i := 2; i <= len(values); i++ {
					insert += fmt.Sprint(", $", i)
				}
				insert += ")"
			}
			copying.Add(1)
			return to.Exec(insert, values...)
		})
		if err != nil {
			return fmt.Errorf("the table %s: %w", table, err)
		}
	}
	return nil
}

func (c *conn) unhurried() {}

func (c *conn) tables() ([]string, error) {
	return Texts(c, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY name")
}

func (c *conn) scan(table string, each func([]any) error) error {
	var values []any
	for r, err := range c.Query("SELECT * FROM " + table) {
		if err != nil {
			return err
		}
		s := r.(row).s
		values = values[:0]
		for i := range s.ColumnCount() {
			switch s.ColumnDeclType(i) { // since SQLite stores in any column whatever it is given
			case "INTEGER":
				values = append(values, r.Int(i))
			case "TEXT":
				values = append(values, r.Text(i))
			default:
				values = append(values, r.Bytes(i))
			}
		}
		if err := each(values); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) tables() ([]string, error) {
	return Texts(s, "SELECT tablename FROM pg_tables WHERE schemaname = 'tollgate' AND tablename <> 'format' ORDER BY tablename")
}

func (s *session) scan(table string, each func([]any) error) error {
	var values []any
	s.queue("SELECT * FROM " + table)
	return s.send(func(r postgresRow) error {
		values = values[:0]
		for i, field := range r.fields {
			switch field.DataTypeOID {
			case typeInt8, typeInt4:
				values = append(values, r.Int(i))
			case typeText:
				values = append(values, r.Text(i))
			default:
				values = append(values, r.Bytes(i))
			}
		}
		return each(values)
	})
}
