package protect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The limits of Linux, the widest that all programs on a system can use.
const (
	maxPath  = 4096
	maxName  = 255 // in characters
	maxLinks = 40
)

const separator = string(filepath.Separator)

// A Place is where a path leads.
type Place struct {
	// Real is absolute and has no links in it.
	Real              string
	Exists, Directory bool
	// Protected says that the place is the gateway's own, or is reached by a link that is.
	Protected bool
	// AboveProtected says that to move or replace the place would change where one of the gateway's paths leads.
	AboveProtected bool
}

// Resolve follows an absolute path through all links, whether or not there is a file at its end.
// It fails if two programs could take the path to different places.
func (s *Set) Resolve(path string) (Place, error) {
	var place Place
	linked := false
	visit := func(step string, link bool) {
		if linked = linked || link; link && !place.Protected {
			_, place.Protected = s.covers(keyOf(step))
		}
	}
	end, err := follow(path, visit)
	if err != nil {
		return Place{}, err
	}
	if linked && strings.Contains(path, "..") {
		// The system takes link/.. for the parent of the link's target. Node and Python drop both names first.
		if cleaned, err := follow(filepath.Clean(path), visit); err != nil || cleaned.path != end.path {
			return Place{}, errors.New("the path has .. after a link, which programs read in different ways: write it without the two dots")
		}
	}
	key := keyOf(end.path)
	_, covered := s.covers(key)
	place.Real, place.Exists = end.path, end.info != nil
	place.Directory = place.Exists && end.info.IsDir()
	place.Protected = place.Protected || covered || place.Exists && s.HardLinked(end.info)
	place.AboveProtected = !covered && s.above[string(key)]
	return place, nil
}

// A spot is a path with no links in it. info is nil if nothing is there.
type spot struct {
	path string
	info fs.FileInfo
}

// follow walks path as the system does, at the cost of at most one lstat a name, and tells visit of each name that exists.
func follow(path string, visit func(step string, link bool)) (spot, error) {
	switch {
	case len(path) >= maxPath:
		return spot{}, fmt.Errorf("the path is over the limit of %d bytes", maxPath-1)
	case strings.IndexByte(path, 0) >= 0:
		return spot{}, errors.New("the path has a NUL byte in it")
	case !filepath.IsAbs(path):
		return spot{}, errors.New("the path is not absolute")
	}
	var w walk
	if folder, _ := filepath.Split(path); isLinkless(folder) {
		w.linkless = folder
	}
	if err := w.push(path); err != nil {
		return spot{}, err
	}
	for w.rest != "" {
		var name string
		name, w.rest, _ = strings.Cut(w.rest, separator)
		if err := w.step(name, visit); err != nil {
			return spot{}, err
		}
	}
	return w.end()
}

type walk struct {
	spot             // the last place that exists; info is nil if it has not been read
	missing []string // the names below it
	rest    string
	links   int
	// linkless is a folder, with its last slash, whose names need no look.
	linkless string
}

// push puts a path, or a link's target, before the names that are still to walk.
func (w *walk) push(path string) error {
	path = filepath.FromSlash(path)
	volume := filepath.VolumeName(path)
	if len(volume) > len("C:") { // merely to look there would contact the host that it names
		return errors.New("the path leads to a network share or a device: use a path on a drive")
	}
	if path = path[len(volume):]; strings.HasPrefix(path, separator) {
		if volume == "" {
			volume = filepath.VolumeName(w.path)
		}
		w.spot = spot{path: strings.ToUpper(volume) + separator}
	}
	if w.rest != "" {
		path += separator + w.rest
	}
	w.rest = path
	return nil
}

func (w *walk) step(name string, visit func(string, bool)) error {
	switch {
	case name == "" || name == ".":
		return nil
	case name == ".." && len(w.missing) > 0:
		w.missing = w.missing[:len(w.missing)-1]
		return nil
	case name == "..":
		w.spot = spot{path: filepath.Dir(w.path)}
		return nil
	case len(name) > maxName && utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("a name in the path is over the limit of %d characters", maxName)
	case !utf8.ValidString(name):
		return errors.New("the path is not valid Unicode, which programs mend in different ways")
	case windows && (len(plainName([]byte(name))) != len(name) || !filepath.IsLocal(name)):
		return fmt.Errorf("the name %q has a special meaning on Windows: use another", name)
	case len(w.missing) > 0:
		w.missing = append(w.missing, name)
		return nil
	}
	next := strings.TrimSuffix(w.path, separator) + separator + name
	if w.isKnownFolder(next) {
		visit(next, false)
		w.spot = spot{path: next}
		return nil
	}
	info, err := os.Lstat(next)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		w.missing = append(w.missing, name)
		return refuseTwin(w.path, name)
	case errors.Is(err, syscall.ENOTDIR):
		w.missing = append(w.missing, name)
		return nil
	case err != nil:
		return err
	}
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // a Windows junction is irregular
		target, err := os.Readlink(next)
		if err == nil {
			visit(next, true)
			return w.link(next, target)
		} else if info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
	}
	visit(next, false)
	w.spot = spot{next, info}
	return nil
}

func (w *walk) isKnownFolder(path string) bool {
	rest, ok := strings.CutPrefix(w.linkless, path)
	return ok && strings.HasPrefix(rest, separator)
}

func (w *walk) link(path, target string) error {
	if w.links++; w.links > maxLinks {
		return fmt.Errorf("the path has a loop of links, or more than %d", maxLinks)
	}
	if strings.HasPrefix(path, "/proc/") {
		return errors.New("the path has a link in /proc, which leads elsewhere for each program: name the file itself")
	}
	return w.push(target)
}

func (w *walk) end() (end spot, err error) {
	if end.info = w.info; end.info == nil && (len(w.missing) == 0 || !w.isKnownFolder(w.path)) {
		if end.info, err = os.Lstat(w.path); err != nil {
			return spot{}, err
		}
	}
	if end.path, err = spellingOnDisk(w.path, end.info); err != nil {
		return spot{}, err
	}
	if len(w.missing) > 0 {
		return spot{path: filepath.Join(end.path, filepath.Join(w.missing...))}, nil
	}
	return end, nil
}

// refuseTwin fails if folder holds the missing name in another Unicode form, since some servers then open that one.
func refuseTwin(folder, name string) error {
	// Of ASCII, just these three have a second form: U+212A, U+037E and U+1FEF.
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || r == 'K' || r == ';' || r == '`' }) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	composed := norm.NFC.String(name)
	for _, entry := range entries {
		if norm.NFC.String(entry.Name()) == composed {
			return fmt.Errorf("%+q does not exist, but some programs take it for %+q: use that spelling", name, entry.Name())
		}
	}
	return err
}
