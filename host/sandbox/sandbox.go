// Package sandbox is the built-in file server. Its tools reach nothing outside one folder and none of the
// gateway's own files, and nothing in that folder has a say in which programs run.
package sandbox

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/protect"
)

const (
	listFiles      = "list_files"
	readFile       = "read_file"
	writeFile      = "write_file"
	runSafeCommand = "run_safe_command"
)

//go:embed tools.json
var toolsJSON string

var tools = slices.Collect(jsontree.MustParse(toolsJSON).Children())

// A Server serves one folder. It is safe for concurrent use.
type Server struct {
	root      *os.Root
	dir       string // with no links in it
	own       func() *protect.Set
	timeLimit time.Duration
}

// Open serves dir, but for what own protects at the time of each call.
func Open(dir string, own func() *protect.Set) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	place, err := own().Resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a sandbox: %w", dir, err)
	}
	if place.Protected {
		return nil, fmt.Errorf("%s is one of tollgate's own folders: set `sandbox` to another", dir)
	}
	root, err := os.OpenRoot(place.Real)
	if err != nil {
		return nil, fmt.Errorf("%w: set `sandbox` to a folder that exists", err)
	}
	return &Server{root: root, dir: place.Real, own: own, timeLimit: 10 * time.Second}, nil
}

// Close releases the folder.
func (s *Server) Close() error { return s.root.Close() }

// Tools returns the MCP definitions of the four tools.
func (s *Server) Tools(context.Context) ([]jsontree.Value, error) { return slices.Clone(tools), nil }

// Vet returns the reason to deny c whatever the rules say, if there is one. It changes nothing.
func (s *Server) Vet(c *call.Call) error {
	_, err := s.vet(c)
	return err
}

// metadata is what a result says to programs.
type metadata struct {
	Path     string `json:"path,omitzero"`
	Count    *int   `json:"count,omitzero"`
	Bytes    *int   `json:"bytes,omitzero"`
	Command  string `json:"command,omitzero"`
	ExitCode *int   `json:"exit_code,omitzero"`
}

// Call vets c again and runs it. A refusal or a tool's failure is a result marked isError.
func (s *Server) Call(ctx context.Context, c *call.Call, _ call.Listener) (call.Answer, error) {
	if err := ctx.Err(); err != nil {
		return call.Answer{}, err
	}
	path, err := s.vet(c)
	if err != nil {
		return call.TextResult(err.Error(), true, nil), nil
	}
	var text string
	meta := metadata{Path: filepath.ToSlash(path)}
	switch c.Name {
	case listFiles:
		text, err = s.list(path, &meta)
	case readFile:
		text, err = s.read(path, &meta)
	case writeFile:
		text, err = s.write(path, c.Input().Get("content").Text(), &meta)
	case runSafeCommand:
		text, err = s.run(ctx, c.Input().Get("command").AsString(), &meta)
	}
	if err != nil && path != "" {
		text = fmt.Sprintf("%s failed on %q: %v", c.Name, meta.Path, withoutPath(err))
	} else if err != nil {
		text = err.Error()
	}
	return call.TextResult(text, err != nil, map[string]metadata{"tollgate/sandbox": meta}), nil
}
