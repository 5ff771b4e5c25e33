package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const (
	maxFileSize   = 64 << 20
	maxEntries    = 1000
	byteOrderMark = "\ufeff"
)

// A document is a client's config, which can be edited without disturbing the bytes around the edit.
type document interface {
	entries() []*entry
	// source returns the value of one of an entry's keys in the file's syntax, or "" if there is none.
	source(e *entry, key string) string
	// set changes an entry's keys, once. An empty text removes its key.
	set(e *entry, fields []field)
	bytes() []byte
}

// An entry is one server in a client's config.
type entry struct {
	name     string
	project  string         // in ~/.claude.json, the folder that it is for
	values   map[string]any // nil if it is malformed
	disabled bool           // by a list outside the entry
}

func (e *entry) sameName(other *entry) bool {
	return e.name == other.name && e.project == other.project
}

type field struct{ key, text string }

// launchKeys say how a client reaches a server. An entry's other keys are never touched.
var launchKeys = []string{
	"type", "command", "args", "env", "env_vars", "cwd",
	"url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var",
}

func (p place) read() ([]byte, document, error) {
	data, err := readFile(p.path)
	if err != nil {
		return nil, nil, err
	}
	doc, err := p.parse(data)
	return data, doc, err
}

func (p place) parse(data []byte) (doc document, err error) {
	switch {
	case bytes.IndexByte(data, 0) >= 0:
		return nil, tomlfile.Position{File: p.path}.Errorf("the file is UTF-16, UTF-32 or binary: save it as UTF-8")
	case p.toml:
		doc, err = parseTOML(p.path, data)
	default:
		doc, err = parseJSON(p.path, data)
	}
	if err == nil && len(doc.entries()) > maxEntries {
		return nil, tomlfile.Position{File: p.path}.Errorf("the file has more than %d servers: remove those not in use", maxEntries)
	}
	return doc, err
}

func readFile(path string) (data []byte, err error) {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		err = fmt.Errorf("it must be a plain file of at most %d MiB", maxFileSize>>20)
	} else if err == nil {
		data, err = os.ReadFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, tomlfile.Position{File: path}.Errorf("cannot read the file: %w", err)
	}
	return data, nil
}

// writeFile replaces a file in one step. It keeps its mode, and a link to it stays a link. A new file is private.
func writeFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}

func lineEnding(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// render writes a value on one line, as TOML or as JSON. Nil is no text.
func render(value any, toml bool) string {
	var items []string
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return strings.ReplaceAll(string(call.Marshal(v)), "\x7f", `\u007f`)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []string:
		return render(untyped(v), toml)
	case []any:
		for _, item := range v {
			items = append(items, render(item, toml))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]string:
		table := map[string]any{}
		for key, text := range v {
			table[key] = text
		}
		return render(table, toml)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				items = append(items, renderField(field{key, render(v[key], toml)}, toml))
			}
		}
		return strings.TrimSpace("{ "+strings.Join(items, ", ")) + " }"
	}
	return fmt.Sprint(value)
}

func renderField(f field, toml bool) string {
	switch {
	case !toml:
		return render(f.key, toml) + ": " + f.text
	case bareKey.MatchString(f.key):
		return f.key + " = " + f.text
	}
	return render(f.key, toml) + " = " + f.text
}

func untyped(texts []string) (items []any) {
	for _, text := range texts {
		items = append(items, text)
	}
	return items
}
