package policy

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// profile returns a target's table in the config, or nil.
func (s *Set) profile(target *call.Target) *config.Tool {
	for _, server := range s.Servers {
		for _, tool := range server.Tools {
			if target.Kind == call.KindTool && server.Name == target.Server && tool.Name == target.Name {
				return tool
			}
		}
	}
	return nil
}

// checkFree holds each field that an approval leaves free to its pattern, since no reviewer may see its value.
func (p *Plan) checkFree(c *call.Call) error {
	for _, field := range p.Profile.Vary {
		value, err := follow(c.Input(), field.Pointer)
		if err != nil {
			return err
		}
		if value.Kind() != jsontree.String || !field.Whole.Match(value.Text()) {
			return fmt.Errorf("%s is required, and must be a string that as a whole matches %s", field.Pointer, field.Pattern)
		}
	}
	return nil
}

// Previews reports whether the target's calls have a preview.
func (p *Plan) Previews() bool { return p.Profile != nil && p.Profile.Preview != nil }

// PreviewArguments maps a call's arguments to those of its preview. What the call leaves out is left out.
func (p *Plan) PreviewArguments(c *call.Call) (jsontree.Value, error) {
	var members []jsontree.Member
	for _, argument := range p.Profile.Preview.Arguments {
		member := jsontree.Member{Name: argument.Name, JSON: argument.Literal}
		if member.JSON == nil {
			value, err := follow(c.Input(), argument.From)
			if err != nil {
				return jsontree.Value{}, err
			}
			member.JSON = value.Raw()
		}
		members = append(members, member)
	}
	return jsontree.Parse(jsontree.Value{}.AppendWith(nil, members...))
}

// follow goes down through objects to a value, which may be absent. A key on the way that differs only by case is an error.
func follow(at jsontree.Value, pointer jsontext.Pointer) (_ jsontree.Value, err error) {
	for token := range pointer.Tokens() {
		if at, _, err = at.Lookup([]byte(token)); err != nil {
			break
		}
	}
	return at, err
}
