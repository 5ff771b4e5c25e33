package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// migrating is the advisory lock of those who migrate, since at first there is no row to lock. It spells "tollgate".
const migrating = "SELECT count(pg_advisory_xact_lock(8390043843661231205))"

// Text is ordered by its bytes, as in SQLite.
var textType = regexp.MustCompile(`\bTEXT\b`)

func (p *postgres) setUp(s *session, create bool) error {
	version, err := p.version(s)
	switch {
	case err != nil || version == len(migrations):
		return err
	case version == 0 && !create:
		return ErrEmpty
	}
	s.queue(beginWrite)
	s.unhurried()
	s.queue(migrating)
	if version, err = p.version(s); err != nil { // again, now that no other replica can be migrating
		return err
	}
	script := fmt.Sprintf("UPDATE format SET version = %d;", len(migrations)) // first, to keep writers out
	if version == 0 {
		script = "CREATE TABLE format (version BIGINT NOT NULL, history TEXT NOT NULL); INSERT INTO format VALUES (0, " + history + ");" + script
		// IF NOT EXISTS would ask for the right to make a schema even of a role that has been given one.
		script = "DO $$ BEGIN IF current_schema() IS NULL THEN CREATE SCHEMA tollgate; END IF; END $$;" + script
	}
	script += textType.ReplaceAllLiteralString(strings.Join(migrations[version:], "\n"), `TEXT COLLATE "C"`)
	return s.conn.Exec(context.Background(), script+"\nSET LOCAL synchronous_commit = on; COMMIT").Close()
}

// version also sets the skew for those who never write.
func (p *postgres) version(s *session) (int, error) {
	if found, err := Int(s, "SELECT count(*) FROM pg_tables WHERE schemaname = 'tollgate' AND tablename = 'format'"); found == 0 {
		return 0, err
	}
	for row, err := range s.Query("SELECT version, " + clockNow + " FROM format") {
		if err != nil {
			return 0, err
		}
		p.setSkew(row.Int(1))
		return int(row.Int(0)), checkVersion(row.Int(0))
	}
	return 0, errors.New("the table tollgate.format has lost its row: restore a backup")
}
