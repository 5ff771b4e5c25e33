package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// The codes of a Fault, besides call.CodeAmbiguousKey.
const (
	CodeOutOfFuel   call.Code = "out_of_fuel"
	CodeTooDeep     call.Code = "too_deep"
	CodeOutOfMemory call.Code = "out_of_memory"
	CodeTrap        call.Code = "trap"
	CodeBadReturn   call.Code = "bad_return"
	CodeBadABIUse   call.Code = "bad_abi_use"
	CodeFactFailed  call.Code = "fact_failed"
	CodeBadSettings call.Code = "bad_settings"
	CodeTimeout     call.Code = "timeout"
	CodeCancelled   call.Code = "cancelled"
)

// A Fault is a run that gave no answer. Like a reason, its message may quote arguments: only the code may be logged.
type Fault struct {
	Code    call.Code
	Message string
}

func (f *Fault) Error() string { return f.Message }

func faultf(code call.Code, format string, args ...any) *Fault {
	return &Fault{code, fmt.Sprintf(format, args...)}
}

func asFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{CodeTrap, err.Error()}
}

func (f *Fault) during(phase string) *Fault { return &Fault{f.Code, "in " + phase + ", " + f.Message} }

// misuse ends the run from inside an import.
func misuse(format string, args ...any) {
	panic(faultf(CodeBadABIUse, "the plugin broke the ABI: "+format, args...))
}

// stopped explains a run that ctx ended, or else that was refused since its module is closed.
func stopped(ctx context.Context) *Fault {
	switch err := ctx.Err(); {
	case err == nil:
		return faultf(CodeCancelled, "the plugin has been unloaded: call again")
	case errors.Is(err, context.DeadlineExceeded):
		return faultf(CodeTimeout, "the time ran out before the plugin answered: make it do less, or call again")
	}
	return faultf(CodeCancelled, "the call was cancelled before the plugin answered: call again")
}

func (r *run) outOfFuel() *Fault {
	remedy := "make it do less, or raise `fuel` in its [plugins] table"
	if !r.setup.Settings.Exists() {
		remedy = "make it do less, or move the work to init"
	}
	return faultf(CodeOutOfFuel, "the plugin spent all of its %d fuel: %s", r.budget, remedy)
}

func (r *run) outOfMemory() *Fault {
	return faultf(CodeOutOfMemory, "the plugin needed more than its %.4g MiB of memory: make it use less, or raise `memory` in its [plugins] table",
		float64(r.program.key.maxMemory)/(1<<20))
}

// trapped explains a guest that ended itself.
func (r *run) trapped(how string) *Fault {
	switch {
	case r.machine.TooDeep():
		return faultf(CodeTooDeep, "the plugin's calls nested too deeply: look for recursion without end")
	case r.machine.MemoryRefused():
		return r.outOfMemory()
	}
	// What follows an empty line is a Go stack trace, which the log has.
	if words, _, _ := bytes.Cut(bytes.TrimSpace(r.log.lastWords), []byte("\n\n")); len(words) > 0 {
		how += fmt.Sprintf(", after it wrote %q", words)
	}
	return faultf(CodeTrap, "the plugin crashed (%s): fix it to handle this input", how)
}

// firstLine drops the stack trace from an error of wazero's.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimPrefix(line, "wasm error: ")
}

func errNoMemory() *Fault {
	return faultf(CodeOutOfMemory, "this machine has no memory for another instance of the plugin: free some, or lower `memory` in its [plugins] table")
}
