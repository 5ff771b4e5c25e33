package call

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The keys of _meta under which a server learns a call's epoch and session. Only the gateway sets them.
const (
	MetaEpoch   = "tollgate/epoch"
	MetaSession = "tollgate/session"
)

// A Stamp names the epoch and the session that a caller has entered. Either may be empty.
type Stamp struct{ Epoch, Session string }

// Meta returns a client's _meta with the stamp in it, and without any key that a server could take for one of the stamp's.
func (s Stamp) Meta(sent jsontree.Value) jsontree.Value {
	changes := s != Stamp{}
	for member := sent.First(); member.Exists() && !changes; member = member.Next() {
		changes = posesAsStamp(member)
	}
	if !changes {
		return sent
	}
	var members [][]byte
	for member := sent.First(); member.Exists(); member = member.Next() {
		if !posesAsStamp(member) {
			members = append(members, bytes.Join([][]byte{member.Key().Raw(), member.Raw()}, []byte(":")))
		}
	}
	if s.Epoch != "" {
		members = append(members, jsontree.AppendQuote([]byte(`"`+MetaEpoch+`":`), s.Epoch))
	}
	if s.Session != "" {
		members = append(members, jsontree.AppendQuote([]byte(`"`+MetaSession+`":`), s.Session))
	}
	return jsontree.MustParse("{" + string(bytes.Join(members, []byte(","))) + "}")
}

// posesAsStamp allows for servers that fold case, or end a key at a NUL.
func posesAsStamp(member jsontree.Value) bool {
	key, _, _ := bytes.Cut(member.Key().Text(), []byte{0})
	return bytes.EqualFold(key, []byte(MetaEpoch)) || bytes.EqualFold(key, []byte(MetaSession))
}

// On returns c as its server is to get it.
func (s Stamp) On(c *Call) *Call {
	meta := s.Meta(c.Meta)
	if meta == c.Meta {
		return c
	}
	stamped := *c
	stamped.Meta = meta
	return &stamped
}
