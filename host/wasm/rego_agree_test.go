package wasm

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var (
	awkwardNumbers = strings.Fields(`0 -0 0.0 1 -1 2 0.1 0.10 1e-1 500 500.0 5e2 501 499.999999999999999 500.000000000000001 2147483648
		9007199254740992 9007199254740993 9223372036854775807 9223372036854775808 18446744073709551617 -18446744073709551617 1e30 1e400`)
	awkwardText = strings.Fields(`/etc /etc / / .. . passwd a é \u00e9 ETC /ETC \n \u0000 \" \\ \u002f \ud800 \udc00 \ud840\udc00 𠀀 😀 none %d`)
)

func generateValue(r *rand.Rand, depth int) string {
	var items []string
	switch kind := r.IntN(10); {
	case kind < 3:
		return awkwardNumbers[r.IntN(len(awkwardNumbers))]
	case kind < 7:
		for range 1 + r.IntN(2)*r.IntN(4) {
			items = append(items, awkwardText[r.IntN(len(awkwardText))])
		}
		return `"` + strings.Join(items, "") + `"`
	case kind == 7 || depth == 0:
		return []string{"null", "true", "false", `""`, `{"k": [1]}`}[r.IntN(5)]
	case kind == 8:
		for range r.IntN(5) {
			items = append(items, generateValue(r, depth-1))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	keys := strings.Fields(`/etc é / .. k 1 2 3 4 5 6 7 𠀀`)
	for _, i := range r.Perm(len(keys))[:r.IntN(len(keys))] {
		items = append(items, fmt.Sprintf(`"%s":%s`, keys[i], generateValue(r, depth-1)))
	}
	return "{" + strings.Join(items, ",") + "}"
}

func TestRegoAgreesWithOPAEval(t *testing.T) {
	source, random := string(must(os.ReadFile("testdata/rego/checks.rego"))), rand.New(rand.NewPCG(3, 5))
	arguments := make([]string, 3000)
	for i := range arguments {
		arguments[i] = fmt.Sprintf(`{"a":%s,"b":%s}`, generateValue(random, 1), generateValue(random, 2))
	}
	eval := opaIn(t, source, "eval", "--stdin-input", "--format=raw", "--data=.", "data.checks.all")
	eval.Stdin = strings.NewReader(`[{"arguments":` + strings.Join(arguments, `},{"arguments":`) + `}]`)
	results := jsontree.MustParse(command(t, eval)).First()

	p, seen := configure(t, load(t, buildRego(t, source, "checks/decision")), "checks/decision", "{}"), map[call.Verdict]int{}
	for _, arguments := range arguments {
		want, reason := call.Pass, results.First().Get("reason").AsString()
		if answer := results.First(); answer.Exists() {
			want, _ = call.ParseVerdict(answer.Get("verdict").AsString())
		}
		got, err := p.Decide(t.Context(), ask(arguments), nil)
		if strings.HasPrefix(arguments, `{"a":1e-1,`) { // the module misses this in a set
			wantFault(t, err, call.CodeAmbiguousKey, "in plain digits")
		} else if err != nil || got.Verdict != want || got.Reason != reason {
			t.Errorf("%s\n got %s %q, %v\nwant %s %q", arguments, got.Verdict, got.Reason, err, want, reason)
		}
		seen[want]++
		results = results.Next()
	}
	if len(seen) != 4 {
		t.Errorf("the inputs give only %v", seen)
	}
}
