package harness

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// allFacts are granted to a plugin that is tested alone.
var allFacts = []string{"path"}

type factsTable struct {
	Path tomlfile.Table[placeTable] `toml:"path"`
}

type placeTable struct {
	Real           string               `toml:"real"`
	Exists         tomlfile.Field[bool] `toml:"exists"`
	Directory      bool                 `toml:"directory"`
	Protected      bool                 `toml:"protected"`
	AboveProtected bool                 `toml:"above_protected"`
	Error          string               `toml:"error"`
}

// A place is the ABI's path fact.
type place struct {
	Real           string `json:"real,omitzero"`
	Error          string `json:"error,omitzero"`
	Exists         bool   `json:"exists"`
	Directory      bool   `json:"directory"`
	Protected      bool   `json:"protected"`
	AboveProtected bool   `json:"above_protected"`
}

// A disk is a made-up file system, which holds only the listed places and the folders above them.
type disk struct {
	places  map[string]place // by clean absolute path; Real is set for a link
	folders map[string]bool
	under   *disk // the file's, beneath a case's
}

func (r *reader) readFacts(t tomlfile.Field[factsTable], under *disk) *disk {
	if !t.IsSet() {
		return under
	}
	d := &disk{map[string]place{}, map[string]bool{}, under}
	for _, entry := range t.Value.Path {
		name, given := path.Clean(absolute(r.dir, entry.Name)), entry.Value
		p := place{"", given.Error, given.Exists.Value, given.Directory, given.Protected, given.AboveProtected}
		if !given.Exists.IsSet() {
			p.Exists = given.Real == "" || given.Directory
		}
		if given.Real != "" {
			p.Real = path.Clean(absolute(path.Dir(name), given.Real))
		}
		if _, taken := d.places[name]; taken {
			r.errs.Addf(entry.At, "the path %q is listed twice, in two spellings: keep one", entry.Name)
		}
		d.places[name] = p
		for folder := path.Dir(name); (p.Exists || p.Real != "") && !d.folders[folder]; folder = path.Dir(folder) {
			d.folders[folder] = true
		}
	}
	return d
}

func absolute(dir, name string) string {
	name = filepath.ToSlash(name)
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, _ := os.UserHomeDir() // without one, it is the root
		return filepath.ToSlash(home) + "/" + name[1:]
	}
	if path.IsAbs(name) || filepath.IsAbs(name) {
		return name
	}
	return filepath.ToSlash(dir) + "/" + name
}

func (d *disk) find(name string) (p place, listed bool) {
	folder := false
	for ; d != nil && !listed; d = d.under {
		p, listed = d.places[name]
		folder = folder || d.folders[name]
	}
	p.Exists, p.Directory = p.Exists || folder, p.Directory || folder
	return p, listed
}

// answer gives the path fact. Like the real one, it refuses a path that programs would take to different places.
func (d *disk) answer(dir, name string) []byte {
	if name == "" {
		return call.Marshal(place{Error: "the path is empty"})
	}
	name = absolute(dir, name)
	p := d.follow(name)
	if strings.Contains(name, "..") && p.Real != d.follow(path.Clean(name)).Real {
		p = place{Error: "the path has .. after a link, which programs read in different ways: write it without the two dots"}
	}
	return call.Marshal(p)
}

// follow walks an absolute path. A link's target is taken as real, so there are no loops.
func (d *disk) follow(name string) place {
	const maxPath = 4096
	if len(name) > maxPath {
		return place{Error: "the path is too long"}
	}
	root, rest, _ := strings.Cut(name, "/")
	at, protected := place{Real: root + "/"}, false
	for part := range strings.SplitSeq(rest, "/") {
		next := path.Join(at.Real, part)
		if next == at.Real && at.Exists {
			continue
		}
		if at, _ = d.find(next); at.Error != "" {
			return place{Error: at.Error}
		}
		if at.Real == "" {
			at.Real = next
		} else if target, listed := d.find(at.Real); listed || target.Exists {
			target.Real, target.Protected = at.Real, target.Protected || at.Protected
			at = target
		}
		protected = protected || at.Protected
	}
	at.Protected = protected
	return at
}
