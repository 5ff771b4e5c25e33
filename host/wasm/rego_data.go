package wasm

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// checkData fails if a rule names data that is not there. In Rego that is undefined, so a deny that rests on it would pass.
// OPA compiles each rule to a function g0.data.PACKAGE.RULE, whose second parameter is the data.
func (h *heap) checkData(binary []byte, data jsontree.Value) {
	rules, chains := meter.Lookups(binary, "g0.data.", 1, "opa_value_get", "opa_value_iter")
	packages := map[string]bool{} // a rule that picks from one by a variable also tries the data there
	for _, rule := range rules {
		for path := rule; path != ""; path = path[:max(0, strings.LastIndexByte(path, '.'))] {
			h.charge(len(path))
			packages[path] = true
		}
	}
	for _, chain := range chains {
		var keys []string
		for _, address := range chain {
			keys = append(keys, h.term(address).text)
		}
		h.charge(data.Span())
		if found := data.Get(keys...); found.Exists() && (keys != nil || found.First().Exists()) || packages[strings.Join(keys, ".")] {
			continue
		}
		panic(faultf(CodeBadABIUse, "the policy reads %#.200q, which is not in its data, so a rule that needs it could never hold: "+
			"name your data files in `opa build`, and give the whole bundle, since a bare policy.wasm has no data. For a value that may be absent, use object.get",
			strings.Join(slices.Insert(keys, 0, "data"), ".")))
	}
}
