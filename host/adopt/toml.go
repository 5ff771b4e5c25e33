package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const codexServers = "mcp_servers"

// A tomlDocument is edited by cutting and pasting at the places that the parser gives.
type tomlDocument struct {
	text     []byte
	values   map[string]any
	spans    []span
	all      []*entry
	splices  []splice
	byServer map[string][]span
}

// A span is a table's header, or a key with its value.
type span struct {
	path       []string // from the root
	start, end int
	key        int // where the last part of a dotted key starts
	afterKey   int
	holder     int // where the inline table that holds it starts, or 0
}

type splice struct {
	start, end int
	text       string
}

func parseTOML(path string, data []byte) (*tomlDocument, error) {
	d := &tomlDocument{text: data, byServer: map[string][]span{}}
	text := data
	if rest, marked := bytes.CutPrefix(data, []byte(byteOrderMark)); marked {
		text = append([]byte("   "), rest...) // as long as the mark, so that offsets hold
	}
	if err := toml.Unmarshal(text, &d.values); err != nil {
		at := tomlfile.Position{File: path}
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			at.Line, _ = syntax.Position()
		}
		return nil, at.Errorf("the TOML is not valid (%s): correct it, and run this again", strings.TrimPrefix(err.Error(), "toml: "))
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.addSpan(node, table, 0)
		} else {
			table = d.addSpan(node, nil, 0)
		}
	}
	servers, _ := d.values[codexServers].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		values, _ := servers[name].(map[string]any)
		d.all = append(d.all, &entry{name: name, values: values})
	}
	return d, parser.Error()
}

func (d *tomlDocument) addSpan(node *unstable.Node, table []string, holder int) []string {
	s := span{path: slices.Clone(table), start: int(node.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length), holder: holder}
	for keys := node.Key(); keys.Next(); {
		key := keys.Node()
		s.path, s.key, s.afterKey = append(s.path, string(key.Data)), int(key.Raw.Offset), int(key.Raw.Offset+key.Raw.Length)
	}
	if node.Kind != unstable.KeyValue {
		lineStart := bytes.LastIndexByte(d.text[:s.key], '\n') + 1
		s.start = lineStart + bytes.IndexByte(d.text[lineStart:], '[')
		s.end = s.afterKey + bytes.IndexByte(d.text[s.afterKey:], ']') + 1
		if node.Kind == unstable.ArrayTable {
			s.end++
		}
	}
	if d.spans = append(d.spans, s); len(s.path) > 2 && s.path[0] == codexServers {
		d.byServer[s.path[1]] = append(d.byServer[s.path[1]], s)
	}
	if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable && len(s.path) <= 2 {
		for members := node.Value().Children(); members.Next(); {
			d.addSpan(members.Node(), s.path, int(node.Value().Raw.Offset))
		}
	}
	return s.path
}

func (d *tomlDocument) entries() []*entry { return d.all }

func (d *tomlDocument) source(e *entry, key string) string { return render(e.values[key], true) }

// set writes all the fields where `command` or `url` was, and cuts out what they replace.
func (d *tomlDocument) set(e *entry, fields []field) {
	spans := d.byServer[e.name]
	anchor := spans[slices.IndexFunc(spans, func(s span) bool { return s.path[2] == "command" || s.path[2] == "url" })]
	var lines []string
	for _, f := range fields {
		if f.text != "" {
			lines = append(lines, string(d.text[anchor.start:anchor.key])+renderField(f, true))
		}
	}
	separator := ", "
	if anchor.holder == 0 {
		separator = lineEnding(d.text) + string(d.text[len(bytes.TrimRight(d.text[:anchor.start], " \t")):anchor.start])
	}
	for _, s := range spans {
		switch {
		case s.start == anchor.start:
			d.splices = append(d.splices, splice{s.start, s.end, strings.Join(lines, separator)})
		case slices.ContainsFunc(fields, func(f field) bool { return f.key == s.path[2] }):
			d.splices = append(d.splices, d.cut(s, s.start < anchor.start))
		}
	}
}

// cut takes a span out with its line, unless a comment shares it. In an inline table, it takes the comma
// on the side of a member that stays.
func (d *tomlDocument) cut(s span, staysAfter bool) splice {
	const space = " \t\r\n"
	before, after := d.text[:s.start], d.text[s.end:]
	switch rest := bytes.TrimLeft(after, " \t\r"); {
	case s.holder != 0 && staysAfter:
		after = bytes.TrimLeft(bytes.TrimPrefix(bytes.TrimLeft(after, space), []byte(",")), " \t")
	case s.holder != 0:
		before = bytes.TrimSuffix(bytes.TrimRight(before, space), []byte(","))
	case len(rest) == 0 || rest[0] == '\n':
		before, after = bytes.TrimRight(before, " \t"), bytes.TrimPrefix(rest, []byte("\n"))
	default:
		after = rest
	}
	return splice{start: len(before), end: len(d.text) - len(after)}
}

func (d *tomlDocument) bytes() (out []byte) {
	slices.SortStableFunc(d.splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	done := 0
	for _, s := range d.splices {
		out, done = append(append(out, d.text[done:s.start]...), s.text...), s.end
	}
	return append(out, d.text[done:]...)
}
