package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// suffix ends the name of each test file that is found in a folder.
const suffix = "_test.toml"

// Find returns the given files, and the test files in the given folders. It passes over what is hidden, and node_modules.
func Find(paths []string) (files []string, err error) {
	for _, root := range paths {
		root, known := filepath.Clean(root), len(files)
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, root) // reading it tells what is wrong
			continue
		}
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch path := filepath.Join(root, name); {
			case err != nil:
				return tomlfile.Position{File: root}.Errorf("cannot search the folder: %w", err)
			case name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir() && strings.HasSuffix(name, suffix):
				files = append(files, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(files) == known {
			return nil, fmt.Errorf("there is no test file in %s: give each a name that ends in %s, or name the file itself", root, suffix)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Uses returns the configs, modules and signatures that test files name, as far as these can be read.
func Uses(files []string, o Options) (uses []string) {
	for _, path := range files {
		var f reader
		_ = f.read(path, o.Policy) // a run reports what is wrong
		if uses = append(uses, f.configPath); f.file != nil && f.cfg != nil {
			uses = append(uses, loader.Files(f.cfg)...)
		}
	}
	return slices.DeleteFunc(uses, func(path string) bool { return path == "" })
}
