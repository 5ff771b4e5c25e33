package config

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const nameOne = "name one with -c FILE or TOLLGATE_CONFIG"

// Place returns where the config is, or is to be written: at flag, else $TOLLGATE_CONFIG, else in the user's config folder.
// It never looks in the working directory, where a cloned repository could plant one.
func Place(flag string) (path string, named bool, err error) {
	if path := cmp.Or(flag, os.Getenv("TOLLGATE_CONFIG")); path != "" {
		return path, true, nil
	}
	dir, err := os.UserConfigDir()
	if err != nil || !filepath.IsAbs(dir) {
		return "", false, Position{}.Errorf("this user has no config folder to hold a config: " + nameOne)
	}
	return filepath.Join(dir, "tollgate", "tollgate.toml"), false, nil
}

// Find is Place for a config that is to be read.
func Find(flag string) (string, error) {
	path, named, err := Place(flag)
	if _, missing := os.Stat(path); err == nil && !named && errors.Is(missing, fs.ErrNotExist) {
		return "", Position{File: path}.Errorf("there is no config here: run `tollgate init`, write one, or " + nameOne)
	}
	return path, err
}

func (l *loader) placeFolders(state text) {
	switch {
	case state.Faulty:
	case state.IsSet():
		x := l.expander()
		l.State = x.path(state)
		l.errs = append(l.errs, x.unset...)
	default:
		l.State = l.defaultState()
	}
	l.Cache = cmp.Or(UserCache(), filepath.Join(l.State, "cache"))
}

// protect refuses an unset variable at once, since the file would otherwise be left open.
func (l *loader) protect(paths texts) {
	x := l.expander()
	for _, path := range paths.Value {
		l.Protect = append(l.Protect, x.path(path))
	}
	l.errs = append(l.errs, x.unset...)
}

// UserCache returns this user's folder of compiled plugins, or "" if they have no place for one.
func UserCache() string {
	if dir, err := os.UserCacheDir(); err == nil && filepath.IsAbs(dir) {
		return filepath.Join(dir, "tollgate")
	}
	return ""
}

// defaultState gives each config its own folder, so that an approval under one never counts under another.
func (l *loader) defaultState() string {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, ok := homeFolder()
		if !ok {
			l.errs.Addf(Position{File: l.Path}, `this user has no home folder to keep state in: set state = "DIR" in the config`)
		}
		base = filepath.Join(home, ".local", "state")
	}
	// The gateway and a reviewer may reach one folder through different links.
	dir, _ := filepath.EvalSymlinks(l.Dir)
	id := digest([]string{cmp.Or(dir, l.Dir), filepath.Base(l.Path)})
	return filepath.Join(base, "tollgate", hex.EncodeToString(id[:8]))
}

func homeFolder() (string, bool) {
	home, err := os.UserHomeDir()
	return home, err == nil && filepath.IsAbs(home)
}
