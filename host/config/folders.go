package config

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Find returns the path of the config: flag, else $TOLLGATE_CONFIG, else the one in the user's config folder.
// It never looks in the working directory, where a cloned repository could plant one.
func Find(flag string) (string, error) {
	if path := cmp.Or(flag, os.Getenv("TOLLGATE_CONFIG")); path != "" {
		return path, nil
	}
	const remedy = "name one with -c FILE or TOLLGATE_CONFIG"
	dir, err := os.UserConfigDir()
	if err != nil || !filepath.IsAbs(dir) {
		return "", Position{}.Errorf("this user has no config folder to hold a config: " + remedy)
	}
	path := filepath.Join(dir, "tollgate", "tollgate.toml")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", Position{File: path}.Errorf("there is no config here: run `tollgate init`, write one, or " + remedy)
	}
	return path, nil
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
