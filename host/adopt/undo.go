package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// A backup is a client's file before and after one adoption.
type backup struct {
	beforeText, afterText []byte
	before, after         document
}

// PrepareUndo plans to give each gated entry its own command or URL back, and to leave all else as it is now.
func PrepareUndo(o Options) (*Plan, error) {
	if !exists(o.Config) {
		return nil, fmt.Errorf("there is no config at %s, and so no backup: name the one that init wrote with -c FILE", o.Config)
	}
	cfg, err := config.Load(o.Config)
	if err != nil {
		return nil, err
	}
	parent := filepath.Join(cfg.State, backupsFolder)
	dirs, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	newestFirst := map[string][]string{}
	for _, dir := range slices.Backward(dirs) {
		origin, err := os.ReadFile(filepath.Join(parent, dir.Name(), originFile))
		if path := string(origin); err == nil && exists(path) && (o.From == "" || sameFile(o.From, path)) {
			newestFirst[path] = append(newestFirst[path], filepath.Join(parent, dir.Name()))
		}
	}
	p := &Plan{Config: o.Config}
	for _, path := range slices.Sorted(maps.Keys(newestFirst)) {
		from := placeOf(path)
		f := &File{Path: path, Client: from.name, place: from}
		if err := f.planUndo(o.Config, newestFirst[path]); err != nil {
			f.Error = err.Error()
		}
		p.Files = append(p.Files, f)
	}
	if !p.Empty() {
		p.Notes = []string{"tollgate's config, audit log and backups stay. What you changed in that config is not carried back."}
	}
	return p, nil
}

func (f *File) planUndo(config string, dirs []string) error {
	text, doc, err := f.place.read()
	if err != nil {
		return err
	}
	var backups []backup
	for _, dir := range dirs {
		var b backup
		if b.beforeText, b.before, err = (place{client: f.place.client, path: filepath.Join(dir, beforeFile)}).read(); err != nil {
			return err
		}
		if b.afterText, b.after, err = (place{client: f.place.client, path: filepath.Join(dir, afterFile)}).read(); err != nil {
			return err
		}
		backups = append(backups, b)
	}
	for _, e := range doc.entries() {
		if server, path := e.served(); server == "" || !sameFile(path, config) {
			continue
		}
		if change := f.restore(e, backups); change != nil {
			f.Changes = append(f.Changes, change)
		} else {
			f.skip(e, "no backup has it from before tollgate: edit it by hand")
		}
	}
	// If nobody has touched the file since, every byte comes back.
	f.read = text
	for _, b := range backups {
		if bytes.Equal(text, b.afterText) {
			text = b.beforeText
		}
	}
	if old, err := f.place.parse(text); err == nil && !slices.ContainsFunc(f.Changes, func(c *Change) bool {
		return slices.ContainsFunc(old.entries(), func(e *entry) bool { return e.sameName(c.entry) && e.startsTollgate() })
	}) {
		f.exact = text
	}
	return nil
}

// restore finds the entry by its name, or else by the server that it names, since the user may have renamed or copied it.
func (f *File) restore(e *entry, backups []backup) *Change {
	server, _ := e.served()
	for _, byName := range []bool{true, false} {
		for _, b := range backups {
			for i, written := range b.after.entries() {
				name, _ := written.served()
				if name != server || byName && !written.sameName(e) || i >= len(b.before.entries()) {
					continue
				}
				if original := b.before.entries()[i]; !original.startsTollgate() {
					return f.merge(e, written, original, b.before)
				}
			}
		}
	}
	return nil
}

// merge takes back the keys that the adoption changed, and keeps the variables that were added to env since.
func (f *File) merge(now, written, original *entry, from document) *Change {
	values := maps.Clone(now.values)
	for _, key := range launchKeys {
		if !reflect.DeepEqual(original.values[key], written.values[key]) {
			values[key] = original.values[key]
		}
	}
	env := map[string]any{}
	maps.Copy(env, original.env())
	for name, value := range now.env() {
		if !reflect.DeepEqual(value, written.env()[name]) && original.values["command"] != nil {
			env[name], values["env"] = value, env
		}
	}
	server, _ := now.served()
	return newChange(f.place, now, server, values, func(key string) string {
		if reflect.DeepEqual(values[key], original.values[key]) {
			return from.source(original, key)
		}
		return render(values[key], f.place.toml)
	})
}

func (e *entry) env() map[string]any {
	env, _ := e.values["env"].(map[string]any)
	return env
}
