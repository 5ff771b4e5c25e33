package main

import tollgate "github.com/tollgate-mcp/tollgate/sdk/go"

// A field is what MCP means by a member, as far as masking must know to keep a message valid.
type field int

const (
	textField    field = iota
	payloadField       // holds a tool's own data
	binaryField        // may hold base64
	uriField
	fixedField  // a mask would make the message invalid
	handleField // likewise, and the client hands it back unread
)

func fieldRole(name string, protocol bool) field {
	if !protocol {
		return textField
	}
	switch name {
	case "structuredContent", "arguments", "input":
		return payloadField
	case "data", "blob":
		return binaryField
	case "uri", "url", "src":
		return uriField
	case "type", "mimeType", "resultType", "role", "audience", "lastModified", "level", "method", "mode", "status", "required", "enum", "const":
		return fixedField
	case "progressToken", "requestState", "nextCursor", "taskId", "elicitationId", "id", "toolUseId":
		return handleField
	}
	return textField
}

// isBinary reports whether a member of block is the base64 of an image, a sound or a resource.
func isBinary(block tollgate.Value, name string, member tollgate.Value) bool {
	if member.Kind() != tollgate.String {
		return false
	}
	// A lookup by name would fault on a member called Type.
	for key, value := range block.Members() {
		if name == "blob" && key == "uri" || name == "data" && key == "type" && (value.Is("image") || value.Is("audio")) {
			text, _ := member.Text()
			return isAll(text, wrappedBase64Chars)
		}
	}
	return false
}
