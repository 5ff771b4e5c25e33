package rpc

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const headerKeyword = "x-mcp-header"

// CheckMirrors refuses a tool that a client over HTTP must leave out (MCP 2026-07-28, Streamable HTTP, "Schema Extension").
func CheckMirrors(definition []byte) error {
	if !bytes.Contains(definition, []byte(headerKeyword)) {
		return nil
	}
	tool, _ := jsontree.Parse(definition) // one that cannot be read is left out for that
	if !soundMirrors(tool.Get("inputSchema"), true, map[string]bool{}) {
		return fmt.Errorf("in %.100q, each x-mcp-header must be a header's name, used once, on a string, integer or boolean that only `properties` lead to", tool.Get("name").AsString())
	}
	return nil
}

func soundMirrors(schema jsontree.Value, reachable bool, taken map[string]bool) bool {
	if header := schema.Get(headerKeyword); header.Exists() {
		name, kind := strings.ToLower(header.AsString()), schema.Get("type").AsString()
		if !reachable || taken[name] || !httpguts.ValidHeaderFieldName(name) || slices.Contains([]string{"number", "array", "object", "null"}, kind) {
			return false
		}
		taken[name] = true
	}
	for member := range schema.Children() {
		switch member.Key().AsString() {
		case "const", "default", "enum", "examples": // data, and no schemas
		case "properties":
			for property := range member.Children() {
				if !soundMirrors(property, reachable, taken) {
					return false
				}
			}
		default:
			if !soundMirrors(member, false, taken) {
				return false
			}
		}
	}
	return true
}
