package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A Tool says what an approval of one tool's calls is bound to, where that is not just their exact arguments.
type Tool struct {
	Name    string // the server's own
	At      Position
	Vary    []FreeField // in the order of their pointers
	Preview *Preview    // nil if there is none
	Digest  call.Digest // of both
}

// A FreeField is an argument that may differ from the one that was approved.
type FreeField struct {
	Pointer jsontext.Pointer
	Pattern string
	Whole   *regexp.Regexp // Pattern, held to both ends of the text
	At      Position
}

// A Preview is a call that shows what another would do.
type Preview struct {
	Server, Tool string
	Arguments    []PreviewArgument
	At           Position
}

// A PreviewArgument is the JSON in Literal or, if that is nil, the other call's argument at From.
type PreviewArgument struct {
	Name    string
	From    jsontext.Pointer
	Literal []byte
}

type toolTable struct {
	Vary    tomlfile.Table[string]       `toml:"vary"`
	Preview tomlfile.Field[previewTable] `toml:"preview"`
}

type previewTable struct {
	Tool      text                            `toml:"tool"`
	Server    text                            `toml:"server"`
	Arguments tomlfile.Table[*tomlfile.Value] `toml:"arguments"`
}

// addTools runs once all servers are known, since a preview may name a later one.
func (l *loader) addTools(servers tomlfile.Table[serverTable]) {
	for _, server := range servers {
		s, faulty := l.Server(server.Name)
		if faulty != nil {
			continue
		}
		for _, entry := range server.Value.Tools {
			t := &Tool{Name: entry.Name, At: entry.At, Vary: l.freeFields(entry.Value.Vary)}
			if entry.Value.Preview.IsSet() {
				t.Preview = l.preview(server.Name, entry.Value.Preview)
			} else if len(entry.Value.Vary) == 0 {
				l.errs.Addf(t.At, "the table of tool %q says nothing: add vary or preview, or remove it", t.Name)
			}
			t.Digest = t.digest()
			s.Tools = append(s.Tools, t)
		}
	}
}

func (l *loader) freeFields(table tomlfile.Table[string]) (fields []FreeField) {
	for _, entry := range table {
		f := FreeField{Pointer: l.pointer(text{Value: entry.Name, At: entry.At}), Pattern: entry.Value, At: entry.At}
		_, err := regexp.Compile(f.Pattern) // alone, so that a stray ")" cannot close the group below
		if err == nil {
			f.Whole, err = regexp.Compile(`\A(?:` + f.Pattern + `)\z`)
		}
		if err != nil {
			l.errs.Addf(f.At, "the pattern of %q cannot be read (%v): write an RE2 regular expression", f.Pointer, err)
		}
		for _, other := range fields {
			if other.Pointer.Contains(f.Pointer) || f.Pointer.Contains(other.Pointer) {
				l.errs.Addf(f.At, "%q and %q cannot both be strings, since one is inside the other: remove one", other.Pointer, f.Pointer)
			}
		}
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b FreeField) int { return strings.Compare(string(a.Pointer), string(b.Pointer)) })
	return fields
}

func (l *loader) preview(server string, table tomlfile.Field[previewTable]) *Preview {
	t := table.Value
	p := &Preview{Server: server, Tool: t.Tool.Value, At: table.At}
	if p.Tool == "" {
		l.errs.Addf(p.At, `the preview names no tool: add tool = "NAME"`)
	}
	if t.Server.IsSet() {
		p.Server = t.Server.Value
		lookUp(l, "server", t.Server, l.servers)
	}
	for _, entry := range t.Arguments {
		p.Arguments = append(p.Arguments, l.previewArgument(entry))
	}
	slices.SortFunc(p.Arguments, func(a, b PreviewArgument) int { return strings.Compare(a.Name, b.Name) })
	return p
}

// previewArgument takes no table for a literal, so that a misspelt "from" is an error.
func (l *loader) previewArgument(entry tomlfile.Entry[*tomlfile.Value]) PreviewArgument {
	literal := entry.Value
	if literal.IsTable() {
		var t struct {
			From  text            `toml:"from"`
			Value *tomlfile.Value `toml:"value"`
		}
		literal.Decode(&t, &l.errs)
		if t.From.IsSet() == (t.Value != nil) {
			l.errs.Addf(entry.At, `the argument %q needs one source: write { from = "/pointer" } or { value = { … } }`, entry.Name)
			return PreviewArgument{}
		}
		if literal = t.Value; literal == nil {
			return PreviewArgument{Name: entry.Name, From: l.pointer(t.From)}
		}
	}
	return PreviewArgument{Name: entry.Name, Literal: literal.JSON(nil, &l.errs)}
}

func (t *Tool) digest() call.Digest {
	var vary, preview []string
	for _, f := range t.Vary {
		vary = append(vary, string(f.Pointer), f.Pattern)
	}
	if p := t.Preview; p != nil {
		preview = []string{p.Server, p.Tool}
		for _, a := range p.Arguments {
			preview = append(preview, a.Name, string(a.From), string(a.Literal))
		}
	}
	return digest([]string{"tool"}, vary, preview)
}
