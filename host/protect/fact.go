package protect

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// PathFact returns what answers the ABI's path fact, for a path that is absolute, starts with ~, or is relative to configDir.
// A path that cannot be resolved is for the policy to judge: its answer has "error" in place of "real".
func (s *Set) PathFact(configDir string) func(arg []byte) ([]byte, error) {
	return func(arg []byte) ([]byte, error) {
		place, err := s.resolveFrom(configDir, string(arg))
		fact := make([]byte, 0, len(place.Real)+128)
		if err != nil {
			fact = jsontree.AppendQuote(append(fact, `{"error":`...), err.Error())
		} else {
			fact = jsontree.AppendQuote(append(fact, `{"real":`...), filepath.ToSlash(place.Real))
		}
		fact = strconv.AppendBool(append(fact, `,"exists":`...), place.Exists)
		fact = strconv.AppendBool(append(fact, `,"directory":`...), place.Directory)
		fact = strconv.AppendBool(append(fact, `,"protected":`...), place.Protected)
		fact = strconv.AppendBool(append(fact, `,"above_protected":`...), place.AboveProtected)
		return append(fact, '}'), nil
	}
}

// resolveFrom joins without cleaning, which would hide a .. after a link.
func (s *Set) resolveFrom(folder, path string) (Place, error) {
	switch {
	case path == "":
		return Place{}, errors.New("the path is empty")
	case path[0] == '~' && (len(path) == 1 || os.IsPathSeparator(path[1])):
		if s.home == "" {
			return Place{}, errors.New("the path starts with ~, but no home folder is set: write it in full")
		}
		path = s.home + path[1:]
	case path[0] == '~':
		return Place{}, errors.New("some programs read ~NAME as a user's home folder: write the path in full")
	case !os.IsPathSeparator(path[0]) && filepath.VolumeName(path) == "":
		path = folder + separator + path
	}
	return s.Resolve(path)
}
