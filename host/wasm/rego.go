package wasm

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// rego is a module from `opa build -t wasm`. Its ABI is at https://www.openpolicyagent.org/docs/wasm.
type rego struct {
	binary, dataJSON []byte // from the bundle, until load

	data        uint32 // the address of the value
	entrypoints map[string]uint32
	builtins    map[uint32]builtin
	names       spellings
}

// Indexes into regoExports.
const (
	opaNewContext = iota
	opaSetInput
	opaSetData
	opaSetEntrypoint
	opaEval
	opaGetResult
	opaMalloc
	opaParse
	opaDump
	opaEntrypoints
	opaBuiltins
)

var regoExports = []export{
	opaNewContext:    {"opa_eval_ctx_new", signature{"", "i"}},
	opaSetInput:      {"opa_eval_ctx_set_input", signature{"ii", ""}},
	opaSetData:       {"opa_eval_ctx_set_data", signature{"ii", ""}},
	opaSetEntrypoint: {"opa_eval_ctx_set_entrypoint", signature{"ii", ""}},
	opaEval:          {"eval", signature{"i", "i"}},
	opaGetResult:     {"opa_eval_ctx_get_result", signature{"i", "i"}},
	opaMalloc:        {"opa_malloc", signature{"i", "i"}},
	opaParse:         {"opa_json_parse", signature{"ii", "i"}},
	opaDump:          {"opa_json_dump", signature{"i", "i"}},
	opaEntrypoints:   {"entrypoints", signature{"", "i"}},
	opaBuiltins:      {"builtins", signature{"", "i"}},
}

func (*rego) String() string      { return "Rego" }
func (g *rego) entries() []string { return slices.Sorted(maps.Keys(g.entrypoints)) }

func (*rego) links() (string, map[string]hostFunction, []export) {
	return "env", regoImports, regoExports
}

func (g *rego) load(r *run) {
	if version := r.instance.ExportedGlobal("opa_wasm_abi_version"); version == nil || version.Get() != 1 {
		unknownOPA()
	}
	g.names = r.regoConstants()
	h := &heap{run: r}
	h.checkLayout()

	g.entrypoints, g.builtins = h.numbered(opaEntrypoints), map[uint32]builtin{}
	var missing []string
	for name, id := range h.numbered(opaBuiltins) {
		if g.builtins[id] = regoBuiltins[name]; g.builtins[id].do == nil {
			missing = append(missing, name)
		}
	}
	if slices.Sort(missing); missing != nil {
		panic(faultf(CodeBadABIUse, "the policy calls the Rego built-in %.500s, which neither OPA's Wasm nor tollgate has: write the rule without it",
			strings.Join(missing, " and ")))
	}

	if g.dataJSON == nil {
		g.dataJSON = []byte("{}")
	}
	data, err := jsontree.Parse(g.dataJSON)
	if err != nil {
		panic(faultf(CodeBadABIUse, "the bundle's data.json cannot be read (%v): build the bundle again", err))
	}
	h.checkData(g.binary, data)
	g.names.addStrings(data)
	g.data, g.binary, g.dataJSON = h.value(data, false), nil, nil
}

func unknownOPA() {
	panic(faultf(CodeBadABIUse, "the module is from a version of OPA that this tollgate does not know: build it with OPA 1.17, or upgrade tollgate"))
}

func (g *rego) configure(p *Plugin) error {
	path := strings.ReplaceAll(p.setup.Entry, ".", "/")
	name, err := findEntry(g.entries(), p.setup.Entry, path, strings.TrimPrefix(path, "data/"))
	p.entrypoint = g.entrypoints[name]
	return err
}

func (g *rego) answer(r *run, p *Plugin) {
	h := &heap{run: r, reading: reading{known: [...]spellings{g.names, p.names}}}
	g.evaluate(h, p.entrypoint)
	h.checkOtherReadings(func() { g.evaluate(h, p.entrypoint) })
}

func (g *rego) evaluate(h *heap, entrypoint uint32) {
	context := h.invoke(opaNewContext)
	h.invoke(opaSetInput, context, h.input())
	h.invoke(opaSetData, context, g.data)
	h.invoke(opaSetEntrypoint, context, entrypoint)
	h.evaluating = h
	status := h.invoke(opaEval, context)
	if h.evaluating = nil; status != 0 {
		badAnswer("the policy's eval returned %d: build it again with opa", int32(status))
	}
	switch results := h.dump(h.invoke(opaGetResult, context)); {
	case string(results.Raw()) != "[]":
		h.putAnswer(results.First().Get("result"))
	case h.role == Project:
		h.out = Output{JSON: []byte("{}")}
	default:
		h.out = Output{Verdict: call.Pass}
	}
}

// invoke calls one of regoExports.
func (h *heap) invoke(export int, args ...uint32) uint32 {
	for i, arg := range args {
		h.stack[i] = uint64(arg)
	}
	result, fault := h.call(h.function(export))
	if fault != nil {
		panic(fault)
	}
	return uint32(result)
}

// dump returns a value as JSON that lies in guest memory, and so is good until the guest next runs.
func (h *heap) dump(value uint32) jsontree.Value {
	return h.parseAnswer(h.terminated(uint64(h.invoke(opaDump, value))), "give a smaller value, whose keys are strings")
}

// numbered returns the names and ids that an export lists.
func (h *heap) numbered(export int) map[string]uint32 {
	ids := map[string]uint32{}
	for v := range h.dump(h.invoke(export)).Children() {
		id, _ := wholeNumber(v.Raw())
		ids[v.Key().AsString()] = uint32(id)
	}
	return ids
}

// terminated returns a view of a C string.
func (r *run) terminated(address uint64) []byte {
	r.read(address, 0)
	text, _, _ := bytes.Cut(r.read(address, r.machine.Size()-uint64(uint32(address))), []byte{0})
	r.charge(len(text) / abi.CopyBytes)
	return text
}
