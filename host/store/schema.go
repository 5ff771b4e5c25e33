package store

import (
	"embed"
	"fmt"
	"io/fs"
	"strconv"
)

// The folder schema/N holds the SQL that takes a database from format N-1 to N. One that has been released never changes.
// The types are PostgreSQL's.
//
//go:embed schema
var schemaFiles embed.FS

// migrations[n] takes the schema from version n to n+1.
var migrations = func() (steps []string) {
	for {
		names, _ := fs.Glob(schemaFiles, "schema/"+strconv.Itoa(len(steps)+1)+"/*.sql") // the pattern is well formed
		if names == nil {
			return steps
		}
		var step []byte
		for _, name := range names {
			text, _ := schemaFiles.ReadFile(name) // it is embedded
			step = append(append(step, text...), '\n')
		}
		steps = append(steps, string(step))
	}
}()

func checkVersion(version int64) error {
	if version < 0 || version > int64(len(migrations)) {
		return fmt.Errorf("its schema is version %d, and this tollgate knows up to %d: upgrade tollgate", version, len(migrations))
	}
	return nil
}
