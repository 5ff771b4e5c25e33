package meter

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// specAssertions is how many the scripts yield on one engine. It may only rise.
const specAssertions = 52616

type specValue struct {
	Type     string
	LaneType string `json:"lane_type"`
	Value    any
}

type specCommand struct {
	Type, Filename, Name, As string
	ModuleType               string `json:"module_type"`
	Line                     int
	Action                   struct {
		Type, Module, Field string
		Args                []specValue
	}
}

func (v specValue) encode(t *testing.T) []uint64 {
	number := func(text any) uint64 {
		if text == "null" {
			return 0
		}
		n, err := strconv.ParseUint(text.(string), 10, 64)
		must(t, err)
		if v.Type == "externref" {
			n++ // 0 is null
		}
		return n
	}
	lanes, ok := v.Value.([]any)
	if !ok {
		return []uint64{number(v.Value)}
	}
	halves, width := make([]uint64, 2), 128/len(lanes)
	for i, lane := range lanes {
		halves[i*width/64] |= number(lane) << (i * width % 64)
	}
	return halves
}

func TestSpec(t *testing.T) {
	scripts, _ := filepath.Glob("../../../../shared/wasm-spec/*.wast")
	if len(scripts) == 0 {
		testenv.Missing(t, "../shared/wasm-spec is not there")
	}
	counts := map[string]int{}
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".wast")
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run(t, "wast2json", script, "-o", filepath.Join(dir, "script.json"))
			var parsed struct{ Commands []specCommand }
			must(t, json.Unmarshal(read(t, filepath.Join(dir, "script.json")), &parsed, json.MatchCaseInsensitiveNames(true)))
			for engine, config := range engines {
				counts[engine] += runScript(t, config(), dir, parsed.Commands)
			}
		})
	}
	for engine, count := range counts {
		if t.Logf("%s: %d assertions", engine, count); count < specAssertions {
			t.Errorf("%s ran %d assertions, want at least %d", engine, count, specAssertions)
		}
	}
}

// A pair is one module, before and after the rewrite.
type pair struct {
	plain, metered *instance
	binary         []byte
}

func specHost(t *testing.T, config wazero.RuntimeConfig) *host {
	h := newHost(t, config)
	t.Cleanup(func() { h.Close(background) })
	const i32, i64, f32, f64 = api.ValueTypeI32, api.ValueTypeI64, api.ValueTypeF32, api.ValueTypeF64
	spectest := h.NewHostModuleBuilder("spectest")
	for name, params := range map[string][]api.ValueType{
		"print": nil, "print_i32": {i32}, "print_i64": {i64}, "print_f32": {f32}, "print_f64": {f64},
		"print_i32_f32": {i32, f32}, "print_f64_f64": {f64, f64},
	} {
		spectest.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), params, nil).Export(name)
	}
	_, err := spectest.Instantiate(background)
	must(t, err)
	return h
}

func runScript(t *testing.T, config wazero.RuntimeConfig, dir string, commands []specCommand) (assertions int) {
	h, options := specHost(t, config), Options{MaxMemory: 64 << 20}
	pairs := map[string]*pair{}
	whole := true // no module has been left out, so each traps just where the script expects
	for _, c := range commands {
		var binary []byte
		if c.ModuleType == "text" {
			continue // a test of the text format
		} else if c.Filename != "" {
			binary = read(t, filepath.Join(dir, c.Filename))
		}
		switch c.Type {
		case "assert_invalid", "assert_malformed":
			if _, err := Rewrite(background, binary, options); err == nil {
				t.Errorf("line %d: %s, but it was accepted", c.Line, c.Type)
			}
		case "assert_uninstantiable", "assert_unlinkable":
			_, before := h.instantiate(binary)
			if _, after := h.load(binary, options); before != nil && after == nil && !importsMemory(binary) {
				t.Errorf("line %d: it loads, but before the rewrite: %v", c.Line, before)
			}
		case "register":
			if p := pairs[c.Name]; p != nil { // both sides import from the same unmetered copy
				_, err := h.InstantiateWithConfig(background, p.binary, wazero.NewModuleConfig().WithName(c.As))
				must(t, err)
			}
			continue
		case "module":
			p := loadPair(t, h, c, binary, options)
			if pairs[""], pairs[c.Name] = p, p; p == nil {
				whole = false
				continue
			}
		default:
			p := pairs[c.Action.Module]
			if p == nil {
				continue
			}
			p.compare(t, c, whole)
		}
		assertions++
	}
	return assertions
}

func importsMemory(binary []byte) bool {
	r := wazero.NewRuntimeWithConfig(background, wazero.NewRuntimeConfigInterpreter())
	defer r.Close(background)
	compiled, err := r.CompileModule(background, binary)
	return err == nil && len(compiled.ImportedMemories()) > 0
}

// loadPair returns nil for a module that is left out, along with the assertions on it.
func loadPair(t *testing.T, h *host, c specCommand, binary []byte, o Options) *pair {
	if importsMemory(binary) {
		t.Logf("line %d left out: it shares a memory with another module", c.Line)
		return nil
	}
	metered, err := h.load(binary, o)
	if err != nil && strings.Contains(err.Error(), "link it statically") {
		t.Logf("line %d left out: a plugin cannot import a table or global", c.Line)
		return nil
	}
	plain, before := h.instantiate(binary)
	if err != nil || before != nil {
		t.Errorf("line %d: before: %v; after: %v", c.Line, before, err)
		return nil
	}
	return &pair{plain, metered, binary}
}

func (p *pair) compare(t *testing.T, c specCommand, whole bool) {
	name := c.Action.Field
	if c.Action.Type == "get" {
		if before, after := p.plain.module.ExportedGlobal(name).Get(), p.metered.module.ExportedGlobal(name).Get(); before != after {
			t.Errorf("line %d: %s is %#x, was %#x", c.Line, name, after, before)
		}
		return
	}
	var args []uint64
	for _, arg := range c.Action.Args {
		args = append(args, arg.encode(t)...)
	}
	if c.Type == "assert_exhaustion" {
		if _, err := p.metered.call(name, args...); !p.metered.TooDeep() {
			t.Errorf("line %d: %s, want too deep", c.Line, trap(err))
		}
		return
	}
	before, trapBefore := p.plain.outcome(name, args...)
	after, trapAfter := p.metered.outcome(name, args...)
	if !slices.Equal(before, after) || trapBefore != trapAfter || whole && (trapAfter != "") != (c.Type == "assert_trap") {
		t.Errorf("line %d: %s gives %#x %q, gave %#x %q", c.Line, name, after, trapAfter, before, trapBefore)
	}
	if size := p.metered.Size(); size > 0 && size <= 4*pageSize && !bytes.Equal(p.plain.guestMemory(), p.metered.guestMemory()) {
		t.Errorf("line %d: memory differs after %s", c.Line, name)
	}
}
