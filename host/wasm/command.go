package wasm

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	commandStart = "_start"
	// commandFuel multiplies the default budget. A command parses all of its input, which in Go costs over 500 a byte.
	commandFuel = 4
)

// A wasiCommand reads the input from stdin, and writes its answer to stdout.
type wasiCommand struct{ words words }

// stdio is what a command has yet to read, and what it has written.
type stdio struct{ in, out []byte }

// exited ends a command's run that went well.
var exited = new(Fault)

func (*wasiCommand) String() string    { return "WASI command" }
func (c *wasiCommand) load(r *run)     { c.words = wordsIn(r.read(0, r.machine.Size())) }
func (*wasiCommand) entries() []string { return []string{""} }

func (*wasiCommand) links() (string, map[string]hostFunction, []export) {
	return abi.WASI, wasiImports, []export{{name: commandStart}}
}

func (c *wasiCommand) configure(p *Plugin) error {
	_, err := findEntry(c.entries(), p.setup.Entry)
	return err
}

func (*wasiCommand) answer(r *run, _ *Plugin) {
	r.stdio = new(stdio) // first, since it raises the budget
	r.stdio.in = r.text(node{})
	if _, fault := r.call(r.function(0)); fault != nil && fault != exited {
		panic(fault)
	}
	if len(bytes.TrimSpace(r.stdio.out)) == 0 {
		badAnswer("the plugin wrote nothing to stdout: %s", answerRemedy)
	}
	r.putAnswer(r.parseAnswer(r.stdio.out, "write one answer to stdout, and all else to stderr"))
}

func (r *run) writeAnswer(text []byte) {
	if len(r.stdio.out)+len(text) > jsontree.MaxBytes {
		misuse("it wrote more than %d MiB to stdout: write one answer there, and all else to stderr", jsontree.MaxBytes>>20)
	}
	r.stdio.out = append(r.stdio.out, text...)
}
