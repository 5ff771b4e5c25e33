package schema

import (
	"errors"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var caseChecks = []struct{ name, schema, arguments, refused string }{
	{"declared", `{"properties":{"path":{}}}`, `{"path":1,"other":2,"OTHER":3}`, ""},
	{"alone", `{"properties":{"path":{}}}`, `{"Path":1}`, "Path"},
	{"Unicode", `{"properties":{"task":{}}}`, `{"taſK":1}`, "taſK"},
	{"both declared", `{"properties":{"n":{},"N":{}}}`, `{"n":1,"N":2}`, ""},
	{"at another place", `{"properties":{"path":{},"env":{}}}`, `{"env":{"PATH":1}}`, ""},
	{"items", `{"properties":{"a":{"items":{"properties":{"file":{}}}}}}`, `{"a":[{"file":1},{"File":1}]}`, "File"},
	{"tuple", `{"properties":{"a":{"prefixItems":[{"properties":{"file":{}}}]}}}`, `{"a":[{"File":1}]}`, "File"},
	{"map", `{"additionalProperties":{"properties":{"mode":{}}}}`, `{"any":{"MODE":1}}`, "MODE"},
	{"branch", `{"anyOf":[true,{"allOf":[{"properties":{"to":{}}}]}]}`, `{"To":1}`, "To"},
	{"escaped reference", `{"$ref":"#/$defs/a~1b%20c/0","$defs":{"a/b c":[{"properties":{"to":{}}}]}}`, `{"To":1}`, "To"},
	{"anchor", `{"properties":{"a":{"$ref":"#mail"}},"$defs":{"m":{"$anchor":"mail","properties":{"to":{}}}}}`, `{"a":{"To":1}}`, "To"},
	{"dynamic anchor", `{"$dynamicAnchor":"n","properties":{"kid":{"$dynamicRef":"#n"}}}`, `{"kid":{"KID":1}}`, "KID"},
	{"anchor of draft 7", `{"$ref":"#m","definitions":{"m":{"$id":"#m","properties":{"to":{}}}}}`, `{"To":1}`, "To"},
	{"unknown anchor", `{"properties":{"a":{"$ref":"#none"}}}`, `{"a":{"A":1}}`, ""},
	{"tree", `{"properties":{"kids":{"items":{"$ref":"#"}}}}`, `{"kids":[{"kids":[{"KIDS":[]}]}]}`, "KIDS"},
	{"cycle in place", `{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/b"},"b":{"allOf":[{"$ref":"#"}],"properties":{"to":{}}}}}`, `{"To":1}`, "To"},
	{"only a cycle", `{"$ref":"#"}`, `{"a":{"b":1}}`, ""},
	{"reference to nothing", `{"$ref":"other.json#/a","properties":{"a":{"$ref":"#/none"}}}`, `{"a":{"B":1}}`, ""},
	{"no schema", `null`, `{"a":1}`, ""},
}

func refusal(schema, arguments jsontree.Value) *jsontree.CaseError {
	found, _ := errors.AsType[*jsontree.CaseError](CheckCase(schema)(arguments))
	return found
}

func TestCheckCase(t *testing.T) {
	for _, c := range caseChecks {
		var refused string
		if err := refusal(jsontree.MustParse(c.schema), jsontree.MustParse(c.arguments)); err != nil {
			refused = err.Sent
		}
		if refused != c.refused {
			t.Errorf("%s: refused the key %q, want %q", c.name, refused, c.refused)
		}
	}
}

func FuzzCheckCase(f *testing.F) {
	for _, c := range caseChecks {
		f.Add([]byte(c.schema), []byte(c.arguments))
	}
	f.Fuzz(func(t *testing.T, schemaText, argumentsText []byte) {
		schema, schemaErr := jsontree.Parse(schemaText)
		arguments, err := jsontree.Parse(argumentsText)
		if schemaErr != nil || err != nil {
			return
		}
		refused := refusal(schema, arguments)
		if refused != nil && (refused.Sent == refused.Known || jsontree.Fold(refused.Sent) != jsontree.Fold(refused.Known)) {
			t.Fatalf("refused with no cause: %v", refused)
		}
		if properties := schema.Get("properties"); refused == nil && properties.Kind() == jsontree.Object && arguments.Kind() == jsontree.Object && !schema.First().Next().Exists() {
			for member := range arguments.Children() {
				if _, _, err := properties.Lookup(member.Key().Text()); err != nil && !properties.Get(member.Key().AsString()).Exists() {
					t.Fatalf("passed, although %v", err)
				}
			}
		}
	})
}
