// Package mcptest has both ends of MCP on stdio, for tests: a client that sends any line it is given,
// and a real server process that follows a script and keeps its own record of what reached it.
// Neither shares the gateway's framing, and both keep each line as it was written.
package mcptest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// Patience is how long any wait lasts before the test fails. It finds hangs, and says nothing of speed.
const Patience = time.Minute

// A Message is one line of JSON. Its parts are named by JSON Pointer.
type Message struct {
	Line string
	root jsontree.Value
}

// Parse reads a line. One that is not JSON has no parts.
func Parse(line string) Message {
	root, _ := jsontree.Outline([]byte(line), jsontree.MaxDepth)
	return Message{line, root}
}

func (m Message) find(pointer string) jsontree.Value {
	at := m.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		index, err := strconv.Atoi(token)
		if err != nil || at.Kind() != jsontree.Array {
			at = at.Get(token)
			continue
		}
		for at = at.First(); index > 0; index-- {
			at = at.Next()
		}
	}
	return at
}

// Raw returns a part as it was written, or "" if it is absent.
func (m Message) Raw(pointer string) string { return string(m.find(pointer).Raw()) }

// Get is Raw, except that a string loses its quotes and escapes.
func (m Message) Get(pointer string) string {
	if part := m.find(pointer); part.Kind() == jsontree.String {
		return part.AsString()
	}
	return m.Raw(pointer)
}

// Each returns the items or members of a part.
func (m Message) Each(pointer string) (items []Message) {
	for item := range m.find(pointer).Children() {
		items = append(items, Message{string(item.Raw()), item})
	}
	return items
}

// Text returns the first text of a tool's result.
func (m Message) Text() string { return m.Get("/result/content/0/text") }

// Decision returns a field of the gateway's notice, or "" in an answer that came from a server.
func (m Message) Decision(field string) string {
	return m.Get("/result/_meta/tollgate~1decision/" + field)
}

func (m Message) String() string { return fmt.Sprintf("%.1500s", m.Line) }

// Pluck returns one part of each message.
func Pluck(messages []Message, pointer string) (parts []string) {
	for _, m := range messages {
		parts = append(parts, m.Get(pointer))
	}
	return parts
}

// Where returns the messages in which a part has the given value.
func Where(messages []Message, pointer, value string) []Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return m.Get(pointer) != value })
}

// Eventually waits for something that another process does.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(time.Millisecond + time.Since(start)/10) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
