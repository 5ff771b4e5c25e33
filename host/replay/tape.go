package replay

import (
	"errors"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A Fact is one ask by a plugin, and the JSON that it was answered with.
type Fact struct {
	Name string `toml:"fact"`
	Arg  string `toml:"of"`
	JSON string `toml:"answer"`
}

// A Tape is the [call.Witness] of a real call: it keeps the facts that were asked for, and what the rules made of them.
type Tape struct {
	facts    []Fact
	size     int
	decision call.Decision
	decided  bool
}

// Ask finds a fact out, and keeps it while the call may still fit a record.
func (t *Tape) Ask(name string, arg []byte, find func([]byte) ([]byte, error)) ([]byte, error) {
	answer, err := find(arg)
	if fact := (Fact{name, string(arg), string(answer)}); err == nil && t.size <= MaxRecord && !slices.Contains(t.facts, fact) {
		t.facts, t.size = append(t.facts, fact), t.size+len(name)+len(arg)+len(answer)
	}
	return answer, err
}

// Decided keeps the rules' decision.
func (t *Tape) Decided(d call.Decision) { t.decision, t.decided = d, true }

// Denied reports whether that was a denial.
func (t *Tape) Denied() bool { return t.decision.Verdict == call.Deny }

// final reports whether the rules had their say: they were not cut short, and are not waiting for a preview.
func (t *Tape) final() bool {
	d := &t.decision
	return t.decided && d.Code != wasm.CodeCancelled && (d.Preview != call.PreviewToCome || t.Denied())
}

// A Playback is the [call.Witness] of a call that is judged again. It answers from what was recorded, and never looks.
type Playback struct {
	Facts []Fact
	// Missed names the facts that were asked for and are not among them.
	Missed []string
}

var errNotRecorded = errors.New("it was not recorded with the call")

// Ask returns the recorded answer.
func (p *Playback) Ask(name string, arg []byte, _ func([]byte) ([]byte, error)) ([]byte, error) {
	for _, fact := range p.Facts {
		if fact.Name == name && fact.Arg == string(arg) {
			return []byte(fact.JSON), nil
		}
	}
	if !slices.Contains(p.Missed, name) {
		p.Missed = append(p.Missed, name)
	}
	return nil, errNotRecorded
}

// Decided does nothing.
func (*Playback) Decided(call.Decision) {}
