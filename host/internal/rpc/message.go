// Package rpc frames JSON-RPC messages as lines, toward the client and toward child servers alike.
// Payloads stay bytes. One message is always one line, and a line that cannot be read fails alone.
package rpc

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// Revisions lists the revisions of MCP that the gateway speaks, newest first.
var Revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// Request sends a request, or a notification if id is nil. The parts of params are joined.
func (w *Writer) Request(id []byte, method string, params ...[]byte) error {
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0",`...)
	if id != nil {
		head = append(append(append(head, `"id":`...), id...), ',')
	}
	head = jsontree.AppendQuote(append(head, `"method":`...), method)
	if len(params) > 0 {
		head = append(head, `,"params":`...)
	}
	return w.write(head, params...)
}

// Notify sends a notification.
func (w *Writer) Notify(method string, params ...[]byte) error {
	return w.Request(nil, method, params...)
}

// Reply answers the request with the given id, which is nil if it could not be read.
func (w *Writer) Reply(id []byte, answer call.Answer) error {
	if id == nil {
		id = []byte("null")
	}
	field := `,"result":`
	if answer.Error {
		field = `,"error":`
	}
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0","id":`...)
	return w.write(append(append(head, id...), field...), answer.JSON)
}

// Empty is the result of a request that has nothing to say, such as ping.
var Empty = call.Answer{JSON: []byte("{}")}

// ID returns a message's id as it was written, or nil if that is not a string or a number.
func ID(message jsontree.Value) []byte {
	if id := message.Get("id"); id.Kind() == jsontree.String || id.Kind() == jsontree.Number {
		return id.Raw()
	}
	return nil
}
