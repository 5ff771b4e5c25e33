package rpc

import (
	"encoding/base64"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The headers of Streamable HTTP, in Go's canonical spelling.
const (
	HeaderRevision = "Mcp-Protocol-Version"
	HeaderSession  = "Mcp-Session-Id"
	HeaderMethod   = "Mcp-Method"
	HeaderName     = "Mcp-Name"
)

const encodedStart, encodedEnd = "=?base64?", "?="

// EncodeHeader returns text in a form that a header carries unchanged.
func EncodeHeader(text string) string {
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	looksEncoded := strings.HasPrefix(text, encodedStart) && strings.HasSuffix(text, encodedEnd)
	if plain && text == strings.TrimSpace(text) && !looksEncoded {
		return text
	}
	return encodedStart + base64.StdEncoding.EncodeToString([]byte(text)) + encodedEnd
}

// DecodeHeader reverses EncodeHeader.
func DecodeHeader(value string) (text string, ok bool) {
	rest, starts := strings.CutPrefix(value, encodedStart)
	encoded, ends := strings.CutSuffix(rest, encodedEnd)
	if !starts || !ends {
		return value, !strings.ContainsFunc(value, func(r rune) bool { return r > '~' })
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(encoded)
	return string(decoded), err == nil
}

// MirroredArguments yields each header that a tool's schema asks for with x-mcp-header, and the argument that
// it mirrors, which is absent if the header must be too.
func MirroredArguments(definition, arguments jsontree.Value) iter.Seq2[string, jsontree.Value] {
	return func(yield func(string, jsontree.Value) bool) { mirror(definition.Get("inputSchema"), arguments, yield) }
}

func mirror(schema, value jsontree.Value, yield func(string, jsontree.Value) bool) bool {
	for property := range schema.Get("properties").Children() {
		name := property.Get("x-mcp-header").AsString()
		if name == "" && !property.Get("properties").Exists() {
			continue
		}
		inner := value.Get(property.Key().AsString())
		if kind := inner.Kind(); name != "" && (kind == jsontree.Null || kind >= jsontree.Array) {
			inner = jsontree.Value{}
		}
		if httpguts.ValidHeaderFieldName(name) && !yield("Mcp-Param-"+name, inner) || !mirror(property, inner, yield) {
			return false
		}
	}
	return true
}

// HeaderText returns an argument as its header has it before encoding: 42.0 is 42.
func HeaderText(argument jsontree.Value) string {
	text := string(argument.Text())
	if argument.Kind() == jsontree.Number && strings.ContainsAny(text, ".eE") {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return text
}
