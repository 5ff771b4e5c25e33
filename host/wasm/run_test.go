package wasm

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var misdeeds = []struct {
	do    string
	code  call.Code
	words string
}{
	{"loop", CodeOutOfFuel, "raise `fuel`"},
	{"loop on the host", CodeOutOfFuel, "raise `fuel`"},
	{"recurse", CodeTooDeep, "recursion"},
	{"hog", CodeOutOfMemory, "128 MiB"},
	{"trap", CodeTrap, `unreachable, after it wrote "last words"`},
	{"stray", CodeTrap, "out of bounds"},
	{"nonsense", CodeBadReturn, "returned -1"},
}

func TestAFaultDeniesOneCallAtTheSameFuel(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "bad", "{}")
	clean := wantVerdict(t, p, "{}", call.Allow)
	for _, c := range misdeeds {
		t.Run(c.do, func(t *testing.T) {
			var fuel [2]uint64
			for i, trace := range []*Trace{nil, {}} {
				out, err := p.Decide(t.Context(), ask(`{"do": "`+c.do+`"}`), trace)
				wantFault(t, err, c.code, c.words)
				if fuel[i] = out.Fuel; out.Verdict != call.Deny {
					t.Errorf("the verdict is %s", out.Verdict)
				}
				if next := wantVerdict(t, p, "{}", call.Allow); next.Fuel != clean.Fuel {
					t.Errorf("the next call took %d fuel, want %d", next.Fuel, clean.Fuel)
				}
			}
			if fuel[0] != fuel[1] || fuel[0] == 0 {
				t.Errorf("fuel: %d", fuel)
			}
		})
	}
	_, err := p.Project(t.Context(), ask("{}"), nil)
	wantFault(t, err, CodeBadReturn, "project returned 2")
	_, err = p.Screen(t.Context(), ask("{}"), nil)
	wantFault(t, err, CodeBadABIUse, "screen_bad")
}

func TestAFaultAtLoad(t *testing.T) {
	m := load(t, guest("guests"))
	for _, c := range misdeeds {
		_, err := m.Configure(t.Context(), Setup{Entry: "bad", Settings: jsontree.MustParse(`{"do": "` + c.do + `"}`)})
		if c.code == CodeBadReturn {
			wantFault(t, err, CodeBadSettings, "gave no reason")
		} else {
			wantFault(t, err, c.code, "in init")
		}
	}
	wantVerdict(t, configure(t, m, "bad", "{}"), "{}", call.Allow)

	_, err := newEngine(t, "").Load(t.Context(), guest("startloop"), 0)
	wantFault(t, err, CodeOutOfFuel, "in the module's start")
}

func TestTheBudgetIsExact(t *testing.T) {
	m := load(t, guest("guests"))
	for _, arguments := range []string{"{}", `{"do": "chatter"}`, `{"do": "grow"}`} { // one slice, and many
		need := wantVerdict(t, configure(t, m, "bad", "{}"), arguments, call.Allow).Fuel
		if got := wantVerdict(t, must(m.Configure(t.Context(), Setup{Entry: "bad", Fuel: need})), arguments, call.Allow); got.Fuel != need {
			t.Errorf("spent %d, want %d", got.Fuel, need)
		}
		_, err := must(m.Configure(t.Context(), Setup{Entry: "bad", Fuel: need - 1})).Decide(t.Context(), ask(arguments), nil)
		wantFault(t, err, CodeOutOfFuel, fmt.Sprint(need-1))
	}
	q := ask(`{"do": "loop"}`)
	out, _ := configure(t, m, "bad", `{"a": 1}`).Decide(t.Context(), q, nil)
	if want := abi.BaseFuel + abi.FuelPerValue*(4+q.Definition.Span()-1) + abi.FuelPerByte*len(string(q.Arguments.Raw())+string(q.Definition.Raw())+`{"a": 1}`); out.Fuel != uint64(want) {
		t.Errorf("the default budget is %d, want %d", out.Fuel, want)
	}
}

func TestRulesThatShareAModuleShareNoState(t *testing.T) {
	m := load(t, guest("guests"))
	var rules []*Plugin
	for i := range 20 {
		rules = append(rules, configure(t, m, "prefix", fmt.Sprintf(`{"root": "/%d/"}`, i)))
	}
	small, grown := configure(t, m, "bad", "{}"), configure(t, m, "bad", `{"do": "grow"}`)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for i, rule := range rules {
				wantVerdict(t, rule, fmt.Sprintf(`{"path": "/%d/a"}`, i), call.Allow)
				wantVerdict(t, grown, "{}", call.Allow)
				wantVerdict(t, rule, fmt.Sprintf(`{"path": "/%d/a"}`, i+1), call.Deny)
				wantVerdict(t, small, `{"do": "grow"}`, call.Allow)
				wantVerdict(t, small, "{}", call.Allow)
			}
		})
	}
	callers.Wait()
}

// signalling returns the entry bad with no end of fuel, which calls signal when it asks for that fact.
func signalling(t *testing.T, m *Module, signal func()) *Plugin {
	fact := func([]byte) ([]byte, error) { signal(); return []byte("null"), nil }
	return must(m.Configure(t.Context(), Setup{Entry: "bad", Fuel: math.MaxUint64, Facts: map[string]Fact{"signal": fact}}))
}

func TestSpinningGuestsStallNothing(t *testing.T) {
	var started, ended sync.WaitGroup
	p := signalling(t, load(t, guest("guests")), started.Done)
	ctx, cancel := context.WithCancel(t.Context())
	errs := make([]error, 3*runtime.GOMAXPROCS(0))
	started.Add(len(errs))
	for i := range errs {
		ended.Go(func() { _, errs[i] = p.Decide(ctx, ask(`{"do": "signal and loop"}`), nil) })
	}
	started.Wait()
	for range 3 {
		runtime.GC()
		wantVerdict(t, p, "{}", call.Allow)
	}
	cancel()
	ended.Wait()
	for _, err := range errs {
		wantFault(t, err, CodeCancelled, "cancelled")
	}
	_, err := p.Decide(ctx, ask("{}"), nil)
	wantFault(t, err, CodeCancelled, "cancelled")
}

func TestTimeBacksFuelUp(t *testing.T) {
	p := signalling(t, load(t, guest("guests")), nil)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := p.Decide(ctx, ask(`{"do": "loop on the host"}`), nil)
	wantFault(t, err, CodeTimeout, "time ran out")

	defer func(old time.Duration) { maxRunTime = old }(maxRunTime)
	maxRunTime = 10 * time.Millisecond
	_, err = p.Decide(t.Context(), ask(`{"do": "loop"}`), nil)
	wantFault(t, err, CodeTimeout, "10ms")
}

func TestInstancesAreBounded(t *testing.T) {
	m := load(t, guest("guests"))
	var inside atomic.Int32
	full, open := make(chan struct{}), make(chan struct{})
	p := signalling(t, m, func() {
		if int(inside.Add(1)) == m.program.maxBusy {
			close(full)
		}
		<-open
	})
	var callers sync.WaitGroup
	for range 3 * m.program.maxBusy {
		callers.Go(func() { wantVerdict(t, p, `{"do": "signal"}`, call.Allow) })
	}
	<-full
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := p.Decide(ctx, ask("{}"), nil)
	if n := int(inside.Load()); n != m.program.maxBusy {
		t.Errorf("%d runs at once, want %d", n, m.program.maxBusy)
	}
	close(open)
	callers.Wait()
	wantFault(t, err, CodeTimeout, "")
	if n := len(m.program.idle); n != m.program.maxIdle {
		t.Errorf("%d idle instances, want %d", n, m.program.maxIdle)
	}
}

func TestADecisionAllocatesNothing(t *testing.T) {
	p, ctx := configure(t, load(t, guest("guests")), "prefix", `{"root": "/srv/"}`), t.Context()
	for _, arguments := range []string{`{"a": 1, "path": "/srv/a"}`, `{"path": "\/etc"}`} {
		q := ask(arguments)
		if n := testing.AllocsPerRun(100, func() { must(p.Decide(ctx, q, nil)) }); n != 0 {
			t.Errorf("%s: %v allocations", arguments, n)
		}
	}
}

func TestWASIReachesNothing(t *testing.T) {
	p := configure(t, load(t, guest("wasi")), "", "{}")
	var trace Trace
	first := must(p.Decide(t.Context(), ask("{}"), &trace))
	if second := wantVerdict(t, p, "{}", call.Allow); string(first.Risk) != string(second.Risk) || len(first.Risk) < 10 {
		t.Errorf("random bytes: %s, then %s", first.Risk, second.Risk)
	}
	if trace.Log != "hello" {
		t.Errorf("the log is %q", trace.Log)
	}
	_, err := p.Decide(t.Context(), ask(`{"exit": true}`), nil)
	wantFault(t, err, CodeTrap, `exit status 0, after it wrote "fatal: no way"`)
	wantVerdict(t, p, "{}", call.Allow)
}

func TestAGoGuest(t *testing.T) {
	m := load(t, goGuest(t))
	p := configure(t, m, "", `{"root": "/srv/"}`)
	clean := wantVerdict(t, p, `{"path": "/srv/a"}`, call.Allow)
	_, err := p.Decide(t.Context(), ask(`{"path": "panic"}`), nil)
	wantFault(t, err, CodeTrap, `"panic: no such luck"`)
	wantVerdict(t, p, `{"path": "/etc"}`, call.Deny)
	_, err = p.Decide(t.Context(), ask(`{"path": "hog"}`), nil)
	wantFault(t, err, CodeOutOfMemory, "raise `memory`")
	if fresh := wantVerdict(t, p, `{"path": "/srv/a"}`, call.Allow); fresh.Fuel != clean.Fuel {
		t.Errorf("a new instance took %d fuel, want %d", fresh.Fuel, clean.Fuel)
	}

	before := liveHeap()
	var rules []*Plugin
	for i := range 200 {
		rules = append(rules, configure(t, m, "", fmt.Sprintf(`{"root": "/%d/"}`, i)))
	}
	if grown := liveHeap() - before; grown > 8<<20 {
		t.Errorf("200 rules take %d bytes", grown)
	}
	for i, rule := range rules {
		wantVerdict(t, rule, fmt.Sprintf(`{"path": "/%d/%s"}`, i, strings.Repeat("a", i)), call.Allow)
	}
}
