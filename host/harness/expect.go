package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// An expectation is what a case asks of its outcome. What is zero is not checked.
type expectation struct {
	verdict, reason, rule, code, role, ttl string
	risk, projection, screened             jsontree.Value
	maxFuel                                uint64
	guidance                               wantedGuidance
}

func (r *reader) readExpectation(t *caseTable, at tomlfile.Position) expectation {
	known := len(r.errs)
	e := expectation{
		t.Want.Value, t.Reason.Value, t.Rule.Value, t.Code.Value, t.Role.Value, "",
		r.object("risk", t.Risk), r.object("projection", t.Projection), r.object("screened", t.Screened), t.MaxFuel.Value, r.readGuidance(&t.acrossTable),
	}
	if t.TTL.IsSet() {
		e.ttl = t.TTL.Value.String()
	}
	for _, field := range []text{t.Reason, t.Rule, t.Code, t.Role} {
		if field.IsSet() && field.Value == "" {
			r.errs.Addf(field.At, "empty text checks nothing: write what you expect, or remove the key")
		}
	}
	if t.MaxFuel.IsSet() && e.maxFuel == 0 {
		r.errs.Addf(t.MaxFuel.At, `"max_fuel" is 0: give a ceiling such as 100_000, or remove it`)
	}
	switch isConfig := r.rule == nil; {
	case !t.Want.IsSet():
	case isConfig && t.Result != nil && (e.verdict == "review" || e.verdict == "pass"):
		r.errs.Addf(t.Want.At, `a config shows a result or withholds it: write want = "allow" or "deny"`)
	case isConfig && e.verdict == "pass":
		r.errs.Addf(t.Want.At, `a config always decides: write its default, and code = "no_policy_match" to show that no rule spoke`)
	default:
		r.errs.OneOf("verdict", t.Want, "deny", "review", "allow", "pass")
	}
	switch {
	case t.Result == nil && t.Screened != nil:
		r.errs.Addf(t.Screened.At, "the case has no result to screen: add result, or remove screened")
	case t.Result != nil && (t.Projection != nil || t.Role.IsSet() || t.Risk != nil || t.TTL.IsSet()):
		r.errs.Addf(t.Result.At, "a case with a result tests only the screening: move projection, role, risk and ttl to a case without one")
	case e == expectation{} && len(r.errs) == known:
		r.errs.Addf(at, `the case expects nothing: add want = "deny", "review" or "allow"`)
	}
	return e
}

// A Mismatch is one expectation that a case did not meet.
type Mismatch struct {
	// Key is the case's key, or "mutation" for reshaped arguments that got through.
	Key  string `json:"key"`
	Want string `json:"want"`
	Got  string `json:"got"`
}

// intended are the codes of a verdict that somebody chose. Any other is a fault, which denies by accident.
var intended = []call.Code{
	"", call.CodeRule, call.CodePolicy, call.CodeNoMatch, call.CodeMissingScope, call.CodeProtectedPath,
	call.CodeOverLimit, call.CodeUncountable,
}

func (e *expectation) check(o *outcome) (all []Mismatch) {
	differs := func(key, want, got string) { all = append(all, Mismatch{key, want, cmp.Or(got, "none")}) }
	if e.verdict != "" && e.verdict != o.Verdict.String() {
		differs("verdict", e.verdict, o.Verdict.String())
	}
	if e.code != "" && e.code != string(o.Code) {
		differs("code", e.code, string(o.Code))
	} else if e.code == "" && !slices.Contains(intended, o.Code) {
		differs("code", fmt.Sprintf("no fault (to expect this one, add code = %q)", o.Code), string(o.Code))
	}
	if !strings.Contains(o.Reason, e.reason) {
		differs("reason", "one that holds "+strconv.Quote(e.reason), strconv.Quote(o.Reason))
	}
	if e.rule != "" && e.rule != o.Rule {
		differs("rule", strconv.Quote(e.rule), strconv.Quote(o.Rule))
	}
	if e.role != "" && !slices.Contains(o.roles(), e.role) {
		differs("role", e.role, strings.Join(o.roles(), ", "))
	}
	if e.ttl != "" && e.ttl != o.ttl() {
		differs("ttl", e.ttl, o.ttl())
	}
	if e.risk.Exists() && !means(o.Risk, e.risk) {
		differs("risk", string(e.risk.Raw()), string(o.Risk))
	}
	if e.projection.Exists() {
		var got []string
		for _, p := range o.Projections {
			got = append(got, string(p.JSON))
		}
		if !slices.ContainsFunc(o.Projections, func(p call.Projection) bool { return means(p.JSON, e.projection) }) {
			differs("projection", string(e.projection.Raw()), strings.Join(got, " and "))
		}
	}
	if e.screened.Exists() && !means(o.shown, e.screened) {
		differs("screened", string(e.screened.Raw()), cmp.Or(string(o.shown), "nothing: the result is withheld"))
	}
	if e.maxFuel > 0 && o.fuel() > e.maxFuel {
		differs("fuel", fmt.Sprint("at most ", e.maxFuel), fmt.Sprint(o.fuel()))
	}
	return append(all, e.guidance.check(o)...)
}

// means compares as the gateway compares calls: key order, space and escapes do not count, and a number's digits do.
func means(json []byte, want jsontree.Value) bool {
	got, err := jsontree.Parse(json)
	return err == nil && got.Digest() == want.Digest()
}
