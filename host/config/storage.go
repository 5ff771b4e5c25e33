package config

import "strings"

// Storage says where a gateway keeps what it records. None of it can change while the gateway runs.
type Storage struct {
	State    string // this machine's folder: the notes, and unless they are set below, the database and the key
	Database string // a PostgreSQL URL, which may hold a password
	KeyFile  string
	Key      string // the text of a key file, from the environment
	unset    error
}

// Unset names the variables that opening the store needs and this process lacks. Policy tests run without them.
func (s Storage) Unset() error { return s.unset }

func (l *loader) placeStore(file *fileTable) {
	x := l.expander()

	if file.Database.Usable() {
		l.Database = strings.TrimSpace(x.variables(file.Database, false))
		if scheme, _, _ := strings.Cut(l.Database, "://"); scheme != "postgres" && scheme != "postgresql" && len(x.unset) == 0 {
			l.errs.Addf(file.Database.At, `"database" must be a URL that starts with postgres://: leave it out for SQLite in the state folder`)
		}
	}
	switch key := file.Key; {
	case !key.Usable():
	case file.KeyFile.Usable():
		l.errs.Addf(key.At, `"key" and "key_file" are both set: keep one`)
	case !strings.HasPrefix(key.Value, "${") || reference.FindString(key.Value) != key.Value:
		l.errs.Addf(key.At, `"key" must name a variable, as in "${TOLLGATE_KEY}", since configs get copied around: or use "key_file"`)
	default:
		l.Key = x.variables(key, false)
	}
	l.unset = x.unset.Err()
	if x = l.expander(); file.KeyFile.Usable() { // which must be known to be protected
		l.KeyFile = x.path(file.KeyFile)
		l.errs = append(l.errs, x.unset...)
	}
}

// CheckSameStorage refuses c as the reload of a config that keeps its records elsewhere.
func (c *Config) CheckSameStorage(old *Config) error {
	if c.Storage != old.Storage {
		return Position{File: c.Path}.Errorf("`state`, `database` and the key cannot change while tollgate runs: restart it")
	}
	return nil
}
