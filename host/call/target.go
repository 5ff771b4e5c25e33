package call

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The kinds of target. A template is only listed: what is read through it is a resource.
const (
	KindTool     = "tool"
	KindResource = "resource"
	KindPrompt   = "prompt"
	KindTemplate = "template"
)

// ResumeTool is the name of the gateway's own tool. No server's tool is listed under it.
const ResumeTool = "tollgate_resume"

// A Target is what a call names: one tool, resource or prompt of one server, as that server defined it.
type Target struct {
	Kind   string
	Server string
	// Identity is the server's: its name and how it is reached.
	Identity Digest
	// Name is the upstream's own name, without the gateway's prefix. For a resource it is the normalised URI.
	Name       string
	Definition jsontree.Value
	// ReadOnly is a tool's readOnlyHint, and true of the other kinds.
	ReadOnly bool
	// Meaning is the digest of the definition alone. Digest also covers the server's identity and the name.
	Meaning, Digest Digest
	// Values holds the fields above as plugins read them, made once and not for each call.
	Values struct{ Kind, Server, Name jsontree.Value }
}

// NewTool returns the target for a tool of the server with the given name and identity.
func NewTool(server string, identity Digest, name string, definition jsontree.Value) *Target {
	return NewTarget(KindTool, server, identity, name, definition)
}

// NewTarget is NewTool for any kind.
func NewTarget(kind, server string, identity Digest, name string, definition jsontree.Value) *Target {
	meaning := definition.Digest()
	t := &Target{
		Kind: kind, Server: server, Identity: identity, Name: name, Definition: definition, Meaning: meaning,
		ReadOnly: kind != KindTool || definition.Get("annotations", "readOnlyHint").Kind() == jsontree.True,
		Digest:   DigestOf([]byte(kind), []byte(server), identity[:], []byte(name), meaning[:]),
	}
	t.Values.Kind, t.Values.Server, t.Values.Name = jsontree.Quote(t.Kind), jsontree.Quote(server), jsontree.Quote(name)
	return t
}

// Marshal encodes a value of the gateway's own types, which cannot fail. Invalid text becomes U+FFFD.
func Marshal(v any) []byte {
	text, err := json.Marshal(v, marshalOptions)
	if err != nil {
		panic(err)
	}
	return text
}

var marshalOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
