package wasm

import (
	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

type verdictSet [call.Pass + 1]bool

// MayVote reports whether Decide can return the verdict. Only init, by putting /verdicts, rules any out.
func (p *Plugin) MayVote(verdict call.Verdict) bool { return !p.ruledOut[verdict] }

// MayAsk reports whether the plugin, which may be nil, was granted a fact.
func (p *Plugin) MayAsk() bool { return p != nil && len(p.setup.Facts) > 0 }

func (r *run) putVerdicts(p putting) {
	if r.question.Call != nil {
		misuse("it put /verdicts during a call: put it in init")
	}
	p.check(0, abi.MaxText, jsontree.Array)
	r.out.ruledOut = verdictSet{call.Review: true, call.Allow: true, call.Pass: true}
	for name := range jsontree.MustParse(string(toJSON(p.kind, p.text))).Children() {
		verdict, ok := call.ParseVerdict(name.AsString())
		if !ok {
			misuse(`it put %.40q in /verdicts: list only "deny", "review", "allow" and "pass"`, name.Raw())
		}
		r.out.ruledOut[verdict] = false
	}
}

func errUndeclared(verdict call.Verdict) *Fault {
	return faultf(CodeBadReturn, "the plugin's decide returned %s, which its init left out of /verdicts: list it there", verdict)
}
