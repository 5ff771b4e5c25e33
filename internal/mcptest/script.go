package mcptest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Script says how a server behaves between calls. It is kept in a JSON file, and the record in that path plus ".log".
type Script struct {
	// Tools are listed as they are, except that a string stands for a tool of that name.
	Tools []jsontext.Value `json:"tools,omitzero"`
	// PageSize splits the list. StuckCursor, if set, is sent as the next cursor of every page.
	PageSize    int     `json:"page_size,omitzero"`
	StuckCursor *string `json:"stuck_cursor,omitzero"`
	// Results answers methods with fixed JSON, in place of the server's own answer or refusal.
	Results map[string]jsontext.Value `json:"results,omitzero"`
	// Start is what the server does before it reads anything.
	Start []Step `json:"start,omitzero"`
	// Revision, if set, is the only one that it speaks. Otherwise it agrees to any legacy one.
	Revision string `json:"revision,omitzero"`
	// Prompts, Resources and Templates are names and URIs to list. With any of them it also has
	// subscriptions, completion and logging. Getting or reading anything returns the request's params as text.
	Prompts   []string `json:"prompts,omitzero"`
	Resources []string `json:"resources,omitzero"`
	Templates []string `json:"templates,omitzero"`
	// On has the steps to take at a method, before the answer.
	On map[string][]Step `json:"on,omitzero"`
	// Silent reads, and never answers.
	Silent bool `json:"silent,omitzero"`
	// Stubborn outlives the end of its input and SIGTERM.
	Stubborn bool `json:"stubborn,omitzero"`
}

// A Step is one thing that a server does, with one kind of field set. A call brings its own: see Do.
// If none of them answers, the answer's text is the call's params as they arrived.
type Step struct {
	// Say writes a line to stdout. Complain writes to stderr, with no newline, Times times or once.
	Say      string `json:"say,omitzero"`
	Complain string `json:"complain,omitzero"`
	Times    int    `json:"times,omitzero"`
	// Progress sends this many notifications under the call's token.
	Progress int `json:"progress,omitzero"`
	// Await blocks until the test calls Release with this name.
	Await string `json:"await,omitzero"`
	// Ask sends the client a request with this method and Params, and answers with the reply as text.
	// A modern server asks in a round, and its text is the next round's params.
	Ask    string `json:"ask,omitzero"`
	Params string `json:"params,omitzero"`
	// Log sends a message at this level, and Update says that this URI has changed, to whoever has subscribed to anything.
	Log    string `json:"log,omitzero"`
	Update string `json:"update,omitzero"`
	// Announce says that this list, "prompts" or "resources", has changed.
	Announce string `json:"announce,omitzero"`
	// Sleep waits for this many milliseconds.
	Sleep int `json:"sleep,omitzero"`
	// Ignore gives no answer, and StopReading leaves the rest of the input unread.
	Ignore      bool `json:"ignore,omitzero"`
	StopReading bool `json:"stop_reading,omitzero"`
	// SetTools replaces the tools and announces it.
	SetTools []jsontext.Value `json:"set_tools,omitzero"`
	// Result and Error answer with this JSON, and Fill with a text of this many bytes.
	Result string `json:"result,omitzero"`
	Error  string `json:"error,omitzero"`
	Fill   int    `json:"fill,omitzero"`
	// Exit ends the process with this status.
	Exit int `json:"exit,omitzero"`
}

// Do returns the arguments of a call that makes any of a server's tools take these steps.
func Do(steps ...Step) string { return encode(map[string][]Step{"steps": steps}) }

// Tools returns the tools of a script. Each is a name, or a whole definition in JSON.
func Tools(tools ...string) (values []jsontext.Value) {
	for _, tool := range tools {
		if !strings.HasPrefix(tool, "{") {
			tool = encode(tool)
		}
		values = append(values, jsontext.Value(tool))
	}
	return values
}

func encode(value any) string {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Started is the method of the entry with which each start of a server opens its record. Its params are pid, args and env.
const Started = "test/started"

// A Server is a test's handle on a scripted server, however often that is started.
type Server struct {
	// Script is the path to give to Serve.
	Script string
	t      testing.TB
}

// NewServer saves a script. It starts nothing: that is for the gateway to do.
func NewServer(t testing.TB, script Script) *Server {
	t.Helper()
	s := &Server{filepath.Join(t.TempDir(), "script.json"), t}
	s.write("", encode(script))
	return s
}

// Rewrite changes the script for the server's next start.
func (s *Server) Rewrite(script Script) { s.write("", encode(script)) }

func (s *Server) write(suffix, content string) {
	s.t.Helper()
	if err := os.WriteFile(s.Script+suffix, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// Release lets every step that awaits name go on, now and later.
func (s *Server) Release(name string) { s.write("."+name, "") }

// Record returns every line that has reached the server.
func (s *Server) Record() (record []Message) {
	text, _ := os.ReadFile(s.Script + ".log") // there is none before the first start
	for line := range strings.Lines(string(text)) {
		if line, whole := strings.CutSuffix(line, "\n"); whole {
			record = append(record, Parse(line))
		}
	}
	return record
}

// Received returns the part of the record with one method.
func (s *Server) Received(method string) []Message { return Where(s.Record(), "/method", method) }

// Calls returns the tool calls that have reached the server.
func (s *Server) Calls() []Message { return s.Received("tools/call") }

// Await returns the nth message with a method, counting from 1, once it has arrived.
func (s *Server) Await(method string, n int) Message {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("the server to receive %s number %d", method, n), func() bool { return len(s.Received(method)) >= n })
	return s.Received(method)[n-1]
}
