// Package adopt puts tollgate between MCP clients and the servers in their configs, and takes it out again.
//
// Nothing is written before [Plan.Apply]. In a client's file only the keys that say how a server is reached
// change, and no plan shows a value from `env` or `headers`.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Options says what to adopt or give back.
type Options struct {
	Config string // the absolute path of tollgate's config, which need not exist
	From   string // the absolute path of one client's config; if empty, all that are found
	Binary string // the absolute path of tollgate
	// Preview starts no server. Such a plan is only for showing.
	Preview bool
	// Trust is asked before anything is started from a file that may not be the user's own.
	Trust func(file string, servers []string) bool
}

// A Plan is what would change.
type Plan struct {
	Config  string   `json:"config"`
	Files   []*File  `json:"files"`
	Notes   []string `json:"notes"`
	Applied bool     `json:"applied"`

	own  *ownConfig
	text []byte // the config to write, if any
}

// A File is one client's config.
type File struct {
	Path    string    `json:"path"`
	Client  string    `json:"client"`
	Changes []*Change `json:"changes"`
	Skipped []Skip    `json:"skipped"`
	Gated   []string  `json:"already_gated"`
	Backup  string    `json:"backup,omitempty"`
	Error   string    `json:"error,omitempty"`

	place place
	// read and exact, if set, are the file as it was planned on, and the very bytes to put in its place.
	read, exact []byte
}

// A Change is what happens to one entry. Its lines have their secrets masked.
type Change struct {
	Entry   string   `json:"entry"`
	Server  string   `json:"server"`
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
	Allowed []string `json:"allowed"` // tools by name, "all resources" and "all prompts"
	Notes   []string `json:"notes"`

	entry  *entry
	fields []field
}

// A Skip is an entry that stays as it is.
type Skip struct {
	Entry  string `json:"entry"`
	Reason string `json:"reason"`
}

// Empty reports whether there is nothing to change.
func (p *Plan) Empty() bool {
	return !slices.ContainsFunc(p.Files, func(f *File) bool { return len(f.Changes) > 0 })
}

// Prepare reads the clients' configs and starts their servers, to plan the adoption of each that is not gated yet.
func Prepare(ctx context.Context, o Options) (*Plan, error) {
	own, err := readOwnConfig(o.Config)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "tollgate-init-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	p, places := &Plan{Config: o.Config, own: own}, find()
	if o.From != "" {
		places = []place{placeOf(o.From)}
	}
	var candidates []*candidate
	for _, from := range places {
		f := &File{Path: from.path, Client: from.name, place: from}
		if _, doc, err := from.read(); err != nil && o.From != "" {
			return nil, err
		} else if err != nil {
			f.Error = err.Error()
		} else if len(doc.entries()) == 0 {
			continue
		} else {
			candidates = append(candidates, p.consider(f, doc, o, scratch)...)
		}
		p.Files = append(p.Files, f)
	}
	if len(p.Files) == 0 && o.From != "" {
		return nil, fmt.Errorf("%s has no MCP servers: name a file with mcpServers, servers or [mcp_servers.NAME]", o.From)
	} else if len(p.Files) == 0 {
		return nil, errors.New("found no MCP servers of Claude Code, Claude Desktop, Cursor, VS Code or Codex: name a client's config with --from FILE, or add a server to a client first")
	}
	if !o.Preview {
		if err := probe(ctx, candidates); err != nil {
			return nil, err
		}
	}
	var adopted []*candidate
	for _, c := range candidates {
		if c.URL != "" && c.alone != nil && c.failure != "" { // the client may hold a sign-in, or fall back to SSE
			c.file.skip(c.entry, c.failure+". If it needs a sign-in, "+addByHand+", run `tollgate login`, and run this again")
			continue
		}
		adopted, c.file.Changes = append(adopted, c), append(c.file.Changes, c.change(o))
	}
	if len(adopted) > 0 {
		p.addNotes()
		p.text, err = own.extended(adopted)
	}
	return p, err
}

// consider sorts a file's entries into those that are gated, those that are skipped, and candidates.
func (p *Plan) consider(f *File, doc document, o Options, scratch string) (candidates []*candidate) {
	var translations []*translation
	var shown []string
	for _, e := range doc.entries() {
		if e.startsTollgate() {
			f.Gated = append(f.Gated, e.label())
		} else if t, err := translate(f.place, e); err != nil {
			f.skip(e, err.Error())
		} else {
			// Unmasked, since a mask could hide the very words that do harm.
			translations, shown = append(translations, t), append(shown, e.label()+": "+strings.Join(t.lines(), ", "))
		}
	}
	trusted := f.place.own || o.Preview || len(shown) == 0 || o.Trust(f.Path, shown)
	for _, t := range translations {
		if !trusted {
			f.skip(t.entry, "this file may be somebody else's, so nothing in it was started: read it, then name it with --from")
			continue
		}
		c := &candidate{translation: t, file: f}
		if p.own.claim(c); !c.present {
			if err := c.load(scratch); err != nil {
				f.skip(t.entry, err.Error())
				continue
			}
		}
		candidates = append(candidates, c)
	}
	return candidates
}

func (f *File) skip(e *entry, reason string) { f.Skipped = append(f.Skipped, Skip{e.label(), reason}) }

func (e *entry) label() string {
	if e.project != "" {
		return e.name + " in " + e.project
	}
	return e.name
}

func (c *candidate) change(o Options) *Change {
	values := c.gated(o.Binary, c.name, o.Config)
	change := newChange(c.from, c.entry, c.name, values, func(key string) string { return render(values[key], c.from.toml) })
	change.Allowed = c.readOnlyTools()
	for _, kind := range c.otherReads() {
		change.Allowed = append(change.Allowed, "all "+kind)
	}
	if c.present {
		change.Notes = append(change.Notes, "tollgate's config has this server already, and its rules stay as they are")
	}
	if c.failure != "" {
		change.Notes = append(change.Notes, "no rule allows any of its tools yet: "+c.failure)
	}
	if c.failure != "" && slices.Contains(c.used, WorkspaceVariable) {
		change.Notes = append(change.Notes, "to try it in a project, and not in your home folder, answer no and set "+WorkspaceVariable)
	}
	if names := c.missing(); len(names) > 0 {
		change.Notes = append(change.Notes, "to start it from a shell, as `tollgate check` does, set "+strings.Join(names, ", "))
	}
	return change
}

// newChange lists the keys in which values differs from the entry. Source gives each one's new text.
func newChange(in place, e *entry, server string, values map[string]any, source func(key string) string) *Change {
	change := &Change{Entry: e.label(), Server: server, entry: e}
	line := func(lines *[]string, key string, value any, gated bool) {
		if !gated || key == "env" { // tollgate's own command line has no secrets
			value = mask(value)
		}
		if text := render(value, in.toml); text != "" {
			*lines = append(*lines, renderField(field{key, text}, in.toml))
		}
	}
	for _, key := range launchKeys {
		if !reflect.DeepEqual(e.values[key], values[key]) {
			change.fields = append(change.fields, field{key, source(key)})
			line(&change.Removed, key, e.values[key], e.startsTollgate())
			line(&change.Added, key, values[key], !e.startsTollgate())
		}
	}
	return change
}

func (p *Plan) addNotes() {
	note := func(format string, args ...any) { p.Notes = append(p.Notes, fmt.Sprintf(format, args...)) }
	if p.own.loaded == nil {
		note("Every other call waits for you: see `tollgate pending`.")
	} else {
		note("Every other call is up to your rules, and then to your default, which is %q.", p.own.loaded.Default.String())
	}
	note("Commands, keys and tokens move to %s, which only you can read. No agent can reach it, the clients' files or their backups through tollgate.", p.Config)
	note("A server gets its env and a short list of basic variables. If it took others from the client's environment, add them to its env.")
	for _, f := range p.Files {
		if f.place.project != "" && len(f.Changes) > 0 {
			note("%s will name paths on this machine. If others share it, do not commit the change.", filepath.Clean(f.Path))
		}
	}
	note("Not gated: the client's built-in tools (shell, file edits, web), its plugins, extensions and connectors, skipped entries, and servers added later. An agent with a free shell can go around tollgate.")
}
