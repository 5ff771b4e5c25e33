// Package scaffold writes a new policy: its source, its tests, its build command and a copy of its SDK.
// It never replaces a file.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/sdk"
)

// A template's name ends in .tmpl where the real one would mean something to the tools that work on this tree.
//
//go:embed all:templates
var templates embed.FS

// Write makes dir if need be, writes a policy there, and returns the names of its files.
// If any of them exists already, it writes nothing.
func (l Language) Write(dir string) ([]string, error) {
	files, err := l.files()
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		top, _, _ := strings.Cut(name, "/") // a folder counts too: it may hold another SDK, or be a link
		if _, err := os.Lstat(filepath.Join(dir, top)); err == nil {
			return nil, fmt.Errorf("%s exists already, so nothing was written: name a new or empty folder", filepath.Join(dir, top))
		}
	}
	for _, name := range names {
		if err := create(filepath.Join(dir, name), files[name]); err != nil {
			return nil, fmt.Errorf("%w: name a folder that you can write to", err)
		}
	}
	return names, nil
}

func (l Language) files() (map[string]string, error) {
	files := map[string]string{}
	err := errors.Join(
		collect(files, templates, "templates/all", "."),
		collect(files, templates, "templates/"+l.Name, "."),
		collect(files, sdk.Source, l.sdkFrom, l.sdkTo),
	)
	fill := strings.NewReplacer("{{build}}", l.build, "{{source}}", l.Source, "{{needs}}", l.Needs, "{{ignore}}", l.ignore)
	for _, name := range []string{"build.sh", "README.md", ".gitignore"} {
		files[name] = fill.Replace(files[name])
	}
	return files, err
}

// collect adds the files below the folder from, under the folder to.
func collect(files map[string]string, source fs.FS, from, to string) error {
	return fs.WalkDir(source, from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, name)
		files[path.Join(to, strings.TrimSuffix(name[len(from):], ".tmpl"))] = string(text)
		return err
	})
}

func create(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if filepath.Ext(name) == ".sh" {
		mode = 0o777
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
