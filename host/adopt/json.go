package adopt

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A jsonDocument is JSON that may have comments and trailing commas.
type jsonDocument struct {
	mark    []byte // the byte order mark, if there is one
	root    hujson.Value
	all     []*entry
	objects map[*entry]*hujson.Object
}

// maxBrackets bounds the depth of nesting, which hujson would follow until the stack runs out.
const maxBrackets = 200_000

// syntaxError finds the place in hujson's message, whose rest may quote a secret.
var syntaxError = regexp.MustCompile(`line (\d+), column (\d+)`)

func parseJSON(path string, data []byte) (document, error) {
	text := bytes.TrimPrefix(data, []byte(byteOrderMark))
	d := &jsonDocument{mark: data[:len(data)-len(text)], objects: map[*entry]*hujson.Object{}}
	if hujson.Extra(append(slices.Clip(text), '\n')).IsValid() {
		return d, nil // nothing but comments, as an editor leaves a new file
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return nil, tomlfile.Position{File: path}.Errorf("the file has more than %d opening brackets: make it shorter", maxBrackets)
	}
	var err error
	if d.root, err = hujson.Parse(append(slices.Clip(text), '\n')); err != nil { // the newline ends a last comment
		at, column := tomlfile.Position{File: path}, "?"
		if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
			at.Line, _ = strconv.Atoi(match[1]) // the pattern lets only digits through
			column = match[2]
		}
		return nil, at.Errorf("the JSON is not valid at column %s: correct it, and run this again", column)
	}
	d.addServers("", members(&d.root, "mcpServers"), nil)
	d.addServers("", members(&d.root, "servers"), nil)
	d.addServers("", members(&d.root, "mcp.servers"), nil)
	for _, mcp := range members(&d.root, "mcp") {
		d.addServers("", members(mcp, "servers"), nil)
	}
	for _, projects := range members(&d.root, "projects") {
		for _, project := range membersOf(projects) {
			var disabled []string
			for _, list := range members(&project.Value, "disabledMcpServers") {
				_ = decode(list, &disabled) // a list of another shape disables nothing
			}
			d.addServers(nameOf(project), members(&project.Value, "mcpServers"), disabled)
		}
	}
	return d, nil
}

func (d *jsonDocument) addServers(project string, tables []*hujson.Value, disabled []string) {
	for _, table := range tables {
		for _, member := range membersOf(table) {
			e := &entry{name: nameOf(member), project: project, disabled: slices.Contains(disabled, nameOf(member))}
			if decode(&member.Value, &e.values) != nil {
				e.values = nil
			}
			d.objects[e], _ = member.Value.Value.(*hujson.Object)
			d.all = append(d.all, e)
		}
	}
}

func decode(value *hujson.Value, into any) error {
	plain := value.Clone()
	plain.Standardize()
	return json.Unmarshal(plain.Pack(), into)
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func membersOf(value *hujson.Value) []hujson.ObjectMember {
	if object, ok := value.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// members returns every value under a name, since clients differ on which of two counts.
func members(value *hujson.Value, name string) (values []*hujson.Value) {
	for _, member := range membersOf(value) {
		if nameOf(member) == name {
			values = append(values, &member.Value)
		}
	}
	return values
}

func (d *jsonDocument) entries() []*entry { return d.all }

func (d *jsonDocument) bytes() []byte {
	return slices.Concat(d.mark, bytes.TrimSuffix(d.root.Pack(), []byte("\n")))
}

func (d *jsonDocument) source(e *entry, key string) string {
	if i := indexOf(d.objects[e], key); i >= 0 {
		return hujson.Value{Value: d.objects[e].Members[i].Value.Value}.String()
	}
	return ""
}

func indexOf(object *hujson.Object, key string) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == key })
}

func (d *jsonDocument) set(e *entry, fields []field) {
	object := d.objects[e]
	last := func() *hujson.Value { return &object.Members[len(object.Members)-1].Value }
	trailingComma := last().AfterExtra != nil
	previous := max(indexOf(object, "command"), indexOf(object, "url"))
	for _, f := range fields {
		if f.text == "" {
			continue
		}
		if i := indexOf(object, f.key); i < 0 {
			object.Members = slices.Insert(object.Members, previous+1, newMember(f.key, object.Members[previous]))
			previous++
		}
		object.Members[indexOf(object, f.key)].Value.Value = hujson.Literal(f.text) // it is only ever packed
	}
	for _, f := range fields {
		if i := indexOf(object, f.key); f.text == "" && i >= 0 {
			removeMember(object, i)
		}
	}
	if !trailingComma {
		object.AfterExtra, last().AfterExtra = slices.Concat(last().AfterExtra, object.AfterExtra), nil
	} else if last().AfterExtra == nil {
		last().AfterExtra = hujson.Extra{}
	}
}

var indentation = regexp.MustCompile(`(\r?\n)?[ \t]*$`)

// newMember returns a member that is laid out like its neighbour.
func newMember(key string, like hujson.ObjectMember) hujson.ObjectMember {
	return hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: indentation.Find(like.Name.BeforeExtra), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: indentation.Find(like.Value.BeforeExtra)},
	}
}

// removeMember hands the comments around a member on to what follows it.
func removeMember(object *hujson.Object, i int) {
	m, next := object.Members[i], &object.AfterExtra
	if i+1 < len(object.Members) {
		next = &object.Members[i+1].Name.BeforeExtra
	}
	if around := slices.Concat(m.Name.BeforeExtra, m.Name.AfterExtra, m.Value.BeforeExtra, m.Value.AfterExtra); !around.IsStandard() {
		if bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
			around = bytes.TrimRight(around, " \t\r\n")
		}
		*next = slices.Concat(around, *next)
	}
	object.Members = slices.Delete(object.Members, i, i+1)
}
