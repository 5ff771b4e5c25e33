package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A Fact answers a plugin's ask with JSON, which must not change afterwards. An error is a fault of the run.
type Fact func(arg []byte) (json []byte, err error)

// A Setup is how one rule uses a module.
type Setup struct {
	Entry string
	// Settings is an object, or absent for an empty one.
	Settings jsontree.Value
	// Fuel is the budget of each run. 0 is the default, which grows with the input. init gets no less than the default.
	Fuel uint64
	// Facts are the ones that the plugin may ask for, in init too.
	Facts map[string]Fact
}

// A Plugin is one entry of a module, with its settings. It needs no closing, and works until its module is closed.
type Plugin struct {
	program  *program
	setup    Setup
	snapshot *meter.Snapshot
	exports  [len(roleNames)]int // by role, the index in program.exports or -1
	ruledOut verdictSet
	onRun    func(uint64, call.Code)

	names      spellings // in the settings, for a flavour
	entrypoint uint32    // for Rego
}

// Configure runs an entry's init, and keeps what that changed. An error from init is a *Fault.
func (m *Module) Configure(ctx context.Context, setup Setup) (*Plugin, error) {
	setup.Settings, setup.Facts = cmp.Or(setup.Settings, noSettings), maps.Clone(setup.Facts)
	if setup.Settings.Kind() != jsontree.Object {
		return nil, errors.New("the settings are not an object: give a table of names and values")
	}
	p := &Plugin{program: m.program, setup: setup, snapshot: m.program.loaded, onRun: m.engine.OnRun}
	if f := m.program.flavour; f != nil {
		p.names = spellings{}
		p.names.addStrings(setup.Settings)
		if err := f.configure(p); err != nil {
			return nil, err
		}
		return p, nil
	}
	for role, job := range roleNames {
		p.exports[role] = slices.Index(m.program.exports, exportName(job, setup.Entry))
	}
	if slices.Max(p.exports[:]) < 0 {
		return nil, errNoEntry(setup.Entry, m.Entries().Names())
	}
	for _, name := range []string{exportName(abi.Init, setup.Entry), abi.Init} {
		if export := slices.Index(m.program.exports, name); export >= 0 {
			if fault := p.init(ctx, export); fault != nil {
				return nil, fault
			}
			break
		}
	}
	return p, nil
}

func errNoEntry(entry string, names []string) error {
	switch {
	case entry == "":
		return fmt.Errorf("the module has only named entries: add # and one of %.100q", names)
	case len(names) == 1 && names[0] == "":
		return fmt.Errorf("the module has no entry %.100q, only an unnamed one: leave the name out", entry)
	}
	return fmt.Errorf("the module has no entry %.100q: use one of %.100q", entry, names)
}

func (p *Plugin) init(ctx context.Context, export int) *Fault {
	r, fault := p.program.acquire(ctx, p.snapshot)
	if fault != nil {
		return fault
	}
	defer func() { p.program.finish(r, p.snapshot) }()
	r.begin(ctx, &p.setup, max(p.setup.Fuel, abi.BaseFuel+fuelFor(p.setup.Settings)))
	status, fault := r.call(r.function(export))
	if fault != nil {
		return fault.during(abi.Init)
	}
	if status != 0 {
		return &Fault{CodeBadSettings, cmp.Or(r.out.Reason, "the plugin refused its settings and gave no reason: check them against its documentation")}
	}
	snapshot, err := r.machine.Snapshot(p.snapshot)
	if err != nil {
		return &Fault{CodeBadABIUse, err.Error()}
	}
	p.snapshot, p.ruledOut = snapshot, r.out.ruledOut
	return nil
}

// Has reports whether the entry has an export for the role.
func (p *Plugin) Has(role Role) bool { return p.program.flavour != nil || p.exports[role] >= 0 }

// Decide returns the plugin's verdict on a call. t may be nil. An error is a *Fault, here and for the other roles.
func (p *Plugin) Decide(ctx context.Context, q *call.Question, t *Trace) (out Output, err error) {
	err = p.run(ctx, Decide, q, t, &out)
	return out, err
}

// Project returns, in JSON, the object that may stand for the call's arguments outside the gateway.
func (p *Plugin) Project(ctx context.Context, q *call.Question, t *Trace) (out Output, err error) {
	err = p.run(ctx, Project, q, t, &out)
	return out, err
}

// Screen returns the plugin's verdict on q.Result and, in JSON, the masked result, or nil if nothing was put.
func (p *Plugin) Screen(ctx context.Context, q *call.Question, t *Trace) (out Output, err error) {
	err = p.run(ctx, Screen, q, t, &out)
	return out, err
}

func (p *Plugin) run(ctx context.Context, role Role, q *call.Question, t *Trace, out *Output) error {
	if !p.Has(role) {
		return faultf(CodeBadABIUse, "the plugin does not export %s: use one that does", exportName(role.String(), p.setup.Entry))
	}
	fault := p.runOnce(ctx, role, q, t, out)
	if command, ok := p.program.flavour.(*wasiCommand); ok && out.Verdict != call.Deny && role != Project {
		*out, fault = command.checkOtherReadings(ctx, p, role, *q, *out)
	}
	return p.report(out.Fuel, fault)
}

func (p *Plugin) runOnce(ctx context.Context, role Role, q *call.Question, t *Trace, out *Output) *Fault {
	r, fault := p.program.acquire(ctx, p.snapshot)
	if fault != nil {
		return fault
	}
	r.begin(ctx, &p.setup, p.setup.Fuel)
	r.role, r.question, r.trace = role, *q, t
	if t != nil {
		r.factsBefore = len(t.Facts)
	}
	var result int32
	if f := p.program.flavour; f != nil {
		fault = catch(func() { f.answer(r, p) })
	} else if result, fault = r.call(r.function(p.exports[role])); fault == nil {
		fault = r.conclude(result)
	}
	if fault == nil && role == Decide && !p.MayVote(r.out.Verdict) {
		fault = errUndeclared(r.out.Verdict)
	}
	if fault == nil {
		*out = r.out
	}
	out.Fuel = r.spent()
	if t != nil {
		t.addLog(r.log.all)
	}
	p.program.finish(r, p.snapshot)
	return fault
}

// report tells the engine's observer how a run ended, and returns that as an error.
func (p *Plugin) report(fuel uint64, fault *Fault) (err error) {
	var code call.Code
	if fault != nil {
		code, err = fault.Code, fault
	}
	if p.onRun != nil {
		p.onRun(fuel, code)
	}
	return err
}

// conclude completes the output with what an export returned.
func (r *run) conclude(result int32) (fault *Fault) {
	switch {
	case r.role == Project && result != 0:
		return faultf(CodeBadReturn, "the plugin's project returned %d: %s", result, cmp.Or(r.out.Reason, "make it return 0 when it is done"))
	case result < abi.Deny || result > abi.Pass:
		return faultf(CodeBadReturn, "the plugin's %s returned %d, which is no verdict: make it return 0 (deny), 1 (review), 2 (allow) or 3 (pass)", r.role, result)
	case r.edits != nil:
		r.out.JSON, fault = r.edits.finish()
	case r.role == Project:
		r.out.JSON = []byte("{}")
	}
	r.out.Verdict = call.Verdict(result)
	return fault
}
