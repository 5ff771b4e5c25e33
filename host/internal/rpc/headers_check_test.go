package rpc

import "testing"

func TestCheckMirrors(t *testing.T) {
	for properties, sound := range map[string]bool{
		`"a":{"type":"string","x-mcp-header":"A"},"b":{"properties":{"c":{"type":"integer","x-mcp-header":"C"}}}`: true,
		`"x-mcp-header":{"type":"string"},"b":{"default":{"x-mcp-header":""}}`:                                    true,
		`"a":{"x-mcp-header":"A"},"b":{"x-mcp-header":"a"}`:                                                       false,
		`"a":{"x-mcp-header":""}`:                                   false,
		`"a":{"x-mcp-header":"A: b"}`:                               false,
		`"a":{"x-mcp-header":1}`:                                    false,
		`"a":{"type":"number","x-mcp-header":"A"}`:                  false,
		`"a":{"items":{"x-mcp-header":"A"}}`:                        false,
		`"a":{"anyOf":[{"properties":{"b":{"x-mcp-header":"B"}}}]}`: false,
	} {
		if err := CheckMirrors([]byte(`{"name":"t","inputSchema":{"properties":{` + properties + `}}}`)); (err == nil) != sound {
			t.Errorf("%s: %v", properties, err)
		}
	}
}
