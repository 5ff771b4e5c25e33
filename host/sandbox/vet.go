package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var errProtected = errors.New("it is one of tollgate's own files, which no tool may touch")

// vet returns where c's path really leads, relative to the root. A command has no path.
func (s *Server) vet(c *call.Call) (string, error) {
	if err := checkArguments(c.Name, c.Input()); err != nil {
		return "", err
	}
	if c.Name == runSafeCommand {
		if name := c.Input().Get("command").AsString(); commands[name] == nil {
			return "", fmt.Errorf("%.100q is not a safe command: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(commands)), ", "))
		}
		return "", nil
	}
	given := "."
	if path := c.Input().Get("path"); path.Exists() {
		given = path.AsString()
	}
	path, err := s.locate(given, c.Name == writeFile)
	if err != nil {
		return "", fmt.Errorf("the path %.200q is refused: %w", given, withoutPath(err))
	}
	return path, nil
}

// checkArguments holds arguments to the tool's schema, in which every property is a string.
func checkArguments(name string, arguments jsontree.Value) error {
	i := slices.IndexFunc(tools, func(tool jsontree.Value) bool { return tool.Get("name").AsString() == name })
	if i < 0 {
		return fmt.Errorf("the sandbox has no tool %.100q: use one that it lists", name)
	}
	schema := tools[i].Get("inputSchema")
	for argument := range arguments.Children() {
		if key := argument.Key().AsString(); !schema.Get("properties", key).Exists() {
			return fmt.Errorf("%s has no argument %.100q: leave it out", name, key)
		} else if argument.Kind() != jsontree.String {
			return fmt.Errorf("the argument %q of %s must be a string", key, name)
		}
	}
	for required := range schema.Get("required").Children() {
		if !arguments.Get(required.AsString()).Exists() {
			return fmt.Errorf("%s needs the argument %q", name, required.AsString())
		}
	}
	return nil
}

func (s *Server) locate(given string, write bool) (string, error) {
	if err := checkSpelling(given); err != nil {
		return "", err
	}
	// A backslash stays what it is to the system, so that std/paths and the tool see the same file.
	place, err := s.own().Resolve(filepath.Join(s.dir, given))
	if err != nil {
		return "", err
	}
	path, err := filepath.Rel(s.dir, place.Real)
	switch {
	case err != nil || !filepath.IsLocal(path):
		return "", errors.New("a link in it leads out of the sandbox")
	case place.Protected:
		return "", errProtected
	case !write:
		return path, nil
	case place.Directory || strings.HasSuffix(given, "/") || strings.HasSuffix(given, "/."):
		return "", errors.New("it is a folder: name a file")
	case place.AboveProtected:
		return "", errors.New("it is on the way to tollgate's own files, so it may not be changed")
	case hasName(given, ".git") || hasName(place.Real, ".git"):
		return "", errors.New("git runs programs that are named in .git, so nothing there may be written")
	}
	return path, nil
}

// checkSpelling refuses the same paths on every system.
func checkSpelling(path string) error {
	switch {
	case strings.TrimSpace(path) == "":
		return errors.New(`it is blank: the sandbox's root is "."`)
	case path[0] == '/' || path[0] == '\\' || hasDrive(path):
		return errors.New("it is absolute: write it relative to the sandbox's root")
	case path[0] == '~':
		return errors.New(`policies read ~ as a home folder: put "./" before a name that starts with it`)
	case hasName(path, ".."):
		return errors.New(`it has ".." in it: write it from the sandbox's root down`)
	}
	return nil
}

func hasDrive(path string) bool {
	letter := path[0] | 0x20
	return 'a' <= letter && letter <= 'z' && strings.HasPrefix(path[1:], ":")
}

func hasName(path, want string) bool {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if strings.EqualFold(name, want) {
			return true
		}
	}
	return false
}

// withoutPath keeps the host's own paths, and those of temporary files, out of what the agent reads.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
