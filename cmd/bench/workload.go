package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A workload makes calls and checks their answers, on any transport.
// A call's text ends with its id, so no two calls are the same and no answer fits another call.
type workload struct {
	tool     string
	paths    [][]byte // as JSON
	bodies   [][]byte
	deniedBy string // the rule that must deny the calls, if any
}

func newWorkload(tool, root string, textBytes int) *workload {
	return newWorkloadOf(tool, root, textBytes, makeText)
}

// A shape makes a body of about the given length.
type shape func(random *rand.Rand, length int) []byte

func newWorkloadOf(tool, root string, textBytes int, makeBody shape) *workload {
	w, random := &workload{tool: tool, paths: pathsUnder(root)}, rand.New(rand.NewPCG(3, 4))
	for n := 0; n < 16 && n*textBytes < 16e6; n++ {
		w.bodies = append(w.bodies, makeBody(random, textBytes))
	}
	return w
}

func pathsUnder(root string) (paths [][]byte) {
	for n := range 16 {
		paths = append(paths, jsontree.AppendQuote(nil, root+"/"+fileName(n)))
	}
	return paths
}

// with returns the same calls to another tool.
func (w *workload) with(tool string) *workload {
	other := *w
	other.tool = tool
	return &other
}

// appendCall puts meta, which is empty or members that end with a comma, first in the params.
func (w *workload) appendCall(line []byte, meta, listedName string, id int) []byte {
	line = strconv.AppendInt(append(line, `{"jsonrpc":"2.0","id":`...), int64(id), 10)
	line = append(append(line, `,"method":"tools/call","params":{`...), meta...)
	line = append(append(line, `"name":"`...), listedName...)
	return append(w.appendArguments(append(line, beforeArguments...), id), "}}\n"...)
}

func (w *workload) appendRESTCall(body []byte, id int) []byte {
	return append(w.appendArguments(append(append(append(body, `{"tool":"`...), w.tool...), beforeArguments...), id), '}')
}

// beforeArguments follows a tool's name.
const beforeArguments = `","arguments":`

func (w *workload) arguments(id int) []byte { return w.appendArguments(nil, id) }

func (w *workload) appendArguments(json []byte, id int) []byte {
	json = append(append(json, `{"path":`...), w.paths[id%len(w.paths)]...)
	return append(appendText(append(json, `,"text":`...), w.body(id), id), '}')
}

func callParams(meta, tool, path, text string) string {
	return fmt.Sprintf(`{%s"name":%q,"arguments":{"path":%s,"text":%s}}`, meta, tool, jsontree.AppendQuote(nil, path), jsontree.AppendQuote(nil, text))
}

func (w *workload) body(id int) []byte { return w.bodies[id%len(w.bodies)] }

func appendText(json, body []byte, id int) []byte {
	json = append(append(append(json, `"`+wire.Begin...), body...), wire.End...)
	return append(strconv.AppendInt(json, int64(id), 10), '"')
}

// An answer is a line, parsed but for the body of its text.
type answer struct {
	id         int
	arrived    time.Time
	line, body []byte
	envelope   jsontree.Value
}

// parseAnswer keeps the envelope in scratch.
func parseAnswer(scratch *[]byte, line []byte) (a answer, err error) {
	a.arrived, a.line = time.Now(), line
	*scratch, a.body = wire.Cut((*scratch)[:0], line)
	if a.envelope, err = jsontree.Parse(*scratch); err != nil {
		return a, fmt.Errorf("%w: %.300s", err, line)
	}
	a.id, _ = strconv.Atoi(string(a.envelope.Get("id").Raw())) // no call has the id 0
	return a, nil
}

// resultOf fails unless a is the result of the request with the given id.
func (a answer) resultOf(id int) (jsontree.Value, error) {
	result := a.envelope.Get("result")
	if a.id != id || !result.Exists() {
		return result, fmt.Errorf("request %d got %.300s", id, a.line)
	}
	return result, nil
}

// check fails unless the answer holds the text of the call with its id, or the denial that is due.
func (w *workload) check(a answer) error {
	if w.deniedBy != "" {
		return checkDenied(a.envelope.Get("result"), "rule", w.deniedBy)
	}
	body := w.body(a.id)
	if bytes.Equal(a.body, body) && bytes.Equal(echoedText(a.envelope).Raw(), appendText(make([]byte, 0, 64), nil, a.id)) {
		return nil
	}
	// A gateway may spell the same text with other escapes.
	whole, err := jsontree.Parse(a.line)
	sent, notText := jsontree.Parse(appendText(nil, body, a.id))
	if err != nil || notText != nil || echoedText(whole).AsString() != sent.AsString() {
		return fmt.Errorf("the answer is not the text that was sent: %.400s", a.line)
	}
	return nil
}

// checkResult is check for a message that has no id but in its text.
func (w *workload) checkResult(id int, message []byte) error {
	a, err := parseAnswer(new([]byte), message)
	if a.id = id; err != nil {
		return err
	}
	return w.check(a)
}

func echoedText(message jsontree.Value) jsontree.Value {
	if message.Get("result", "isError").Kind() == jsontree.True {
		return jsontree.Value{}
	}
	return message.Get("result", "content").First().Get("text")
}

// checkDenied fails unless tollgate denied the call, with the given value in one field of its notice.
func checkDenied(result jsontree.Value, field, want string) error {
	notice := result.Get("_meta", "tollgate/decision")
	if notice.Get("verdict").AsString() != "deny" || notice.Get(field).AsString() != want {
		return fmt.Errorf("a denial with the %s %q was due, not %.400s", field, want, result.Raw())
	}
	return nil
}
