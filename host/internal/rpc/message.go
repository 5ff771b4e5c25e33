// Package rpc frames JSON-RPC messages, toward clients and servers alike: as lines, and over HTTP.
// Payloads stay bytes. One message is always one line, and a line that cannot be read fails alone.
package rpc

import (
	"bytes"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Message is one JSON-RPC message, in pieces that are joined only as they are written.
type Message struct {
	head []byte
	body [][]byte
}

// A Sender takes messages to one peer.
type Sender interface {
	Send(Message) error
	// Pace blocks while the peer is behind on reading.
	Pace()
}

// Request returns a request, or a notification if id is nil. The parts of params are joined.
func Request(id []byte, method string, params ...[]byte) Message {
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0",`...)
	if id != nil {
		head = append(append(append(head, `"id":`...), id...), ',')
	}
	head = jsontree.AppendQuote(append(head, `"method":`...), method)
	if len(params) > 0 && params[0] != nil {
		head = append(head, `,"params":`...)
	}
	return Message{head, params}
}

// Notification returns a notification.
func Notification(method string, params ...[]byte) Message { return Request(nil, method, params...) }

// Reply returns the answer to the request with the given id, which is nil if it could not be read.
func Reply(id []byte, answer call.Answer) Message {
	if id == nil {
		id = []byte("null")
	}
	field := `,"result":`
	if answer.Error {
		field = `,"error":`
	}
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0","id":`...)
	return Message{append(append(head, id...), field...), [][]byte{answer.JSON}}
}

// AppendTo appends the message, with no line break in it.
func (m Message) AppendTo(dst []byte) []byte {
	start, size := len(dst), len(m.head)+len("}\n\n")
	for _, part := range m.body {
		size += len(part)
	}
	dst = append(slices.Grow(dst, size), m.head...)
	for _, part := range m.body {
		dst = append(dst, part...)
	}
	flatten(dst[start:])
	return append(dst, '}')
}

// flatten turns line breaks, which in valid JSON are only white space, into spaces. Python and Node end a
// line at a lone CR, so arguments with two of them could carry a second request that nobody judged.
func flatten(text []byte) {
	for _, lineBreak := range []byte("\r\n") {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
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

// AnswerIn returns the error or else the result of a message, if it has one.
func AnswerIn(message jsontree.Value) (call.Answer, bool) {
	if failure := message.Get("error"); failure.Kind() > jsontree.Null {
		return call.AnswerOf(failure, true), true
	}
	result := message.Get("result")
	return call.AnswerOf(result, false), result.Exists()
}
