package plugins_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func additions(n int) string {
	var ops []string
	for i := range n {
		ops = append(ops, fmt.Sprintf(`{"op":"add","path":"/apps/n%d","value":{"replicas":%[1]d}}`, i))
	}
	return strings.Join(ops, ",")
}

func TestChangesInfersTheSixTokens(t *testing.T) {
	p := standard(t, "changes", `{"argument":"/diff"}`, nil)
	for diff, want := range map[string]string{
		``: "",
		`{"op":"add","path":"/apps/a","value":1}`:                           "",
		`{"op":"replace","path":"/a","old":"x","value":"y"}`:                "",
		`{"op":"replace","path":"/a","old":false,"value":true}`:             "",
		`{"op":"remove","path":"/apps/a","old":1}`:                          "destructive",
		`{"op":"remove","path":"/list/0"}`:                                  "destructive",
		`{"op":"replace","path":"/a","old":"x","value":["x"]}`:              "ref-rewrite",
		`{"op":"replace","path":"/a","old":{},"value":[]}`:                  "ref-rewrite",
		`{"op":"replace","path":"/_meta/schema_version","old":1,"value":2}`: "schema-change",
		`{"op":"add","path":"/_meta/migrations/7","value":{}}`:              "migration",
		`{"op":"add","path":"/index/names","value":[]}`:                     "reindex",
		`{"op":"add","path":"/a/reindexed","value":true}`:                   "reindex",
		additions(50): "",
		additions(51): "large",

		// Near misses.
		`{"op":"add","path":"/indexes/a","value":1},{"op":"add","path":"/a/index/b","value":1}`:                  "",
		`{"op":"add","path":"/_meta/schema_versions","value":1},{"op":"add","path":"/Index","value":1}`:          "",
		`{"op":"add","path":"/a/reindexed","value":false},{"op":"add","path":"/b","value":{"reindexed":"true"}}`: "",
		`{"op":"add","path":"/_meta","value":{"owner":"a","Migrations":1}}`:                                      "",

		// A change counts wherever the diff happens to cut it.
		`{"op":"add","path":"/index","value":{"a":1}}`:                              "reindex",
		`{"op":"replace","path":"/a/reindexed","old":false,"value":true}`:           "reindex",
		`{"op":"add","path":"/a","value":[{"b":{"reindexed":true}}]}`:               "reindex",
		`{"op":"add","path":"/_meta","value":{"schema_version":2,"migrations":{}}}`: "migration schema-change",
		`{"op":"add","path":"","value":{"_meta":{"schema_version":2},"index":{}}}`:  "reindex schema-change",
		`{"op":"remove","path":"/_meta","old":{"migrations":{"1":1}}}`:              "destructive migration",
		`{"op":"add","path":"index//a/","value":1}`:                                 "reindex",
		`{"op":"replace","path":"/a","old":{"b":1,"c":2},"value":{"b":1}}`:          "destructive ref-rewrite",
		`{"op":"add","path":"/a","old":[1],"value":2}`:                              "destructive ref-rewrite",

		// What is not shown is taken at its worst.
		`{"op":"replace","path":"/a","value":1}`: "destructive ref-rewrite",
		`{"op":"remove","path":"/"}`:             "destructive migration reindex schema-change",
	} {
		out := p.decide(t, writer, `{"diff":[`+diff+`]}`)
		if got := strings.Join(slices.Sorted(slices.Values(out.Tokens)), " "); got != want || out.Verdict != pass {
			t.Errorf("%.120s gives %v with %q, want %q", diff, out.Verdict, got, want)
		}
	}
}

func TestChangesDeniesADiffThatItCannotRead(t *testing.T) {
	p := standard(t, "changes", `{"argument":"/diff","match":"allow"}`, nil)
	p.expect(t, writer, `{"diff":[]}`, allow, "")
	for _, arguments := range []string{`{}`, `{"diff":null}`, `{"diff":"[]"}`, `{"diff":{}}`} {
		p.expect(t, writer, arguments, deny, "is not a list of operations")
	}
	for _, operation := range []string{
		`1`, `null`, `{}`, `{"op":"move","from":"/a","path":"/b"}`, `{"op":"Remove","path":"/a"}`, `{"op":"add","path":"/a"}`,
		`{"op":"remove"}`, `{"op":"remove","path":["a"]}`, `{"op":"add","path":"/a/../index","value":1}`,
	} {
		p.expect(t, writer, `{"diff":[`+additions(1)+`,`+operation+`]}`, deny, "operation 2 is not")
	}
	for settings, want := range map[string]string{
		`{}`: "where the diff is", `{"argument":"/a","input":"/preview"}`: "where the diff is", `{"input":"/previews/a"}`: "did you mean `preview`",
		`{"argument":"/a","large":-1}`: "whole number", `{"argument":"/a","match":"review"}`: "must be",
	} {
		expectRefusal(t, "changes", settings, nil, want)
	}
}

func TestChangesReadsEveryDiffOfALargePreview(t *testing.T) {
	p := standard(t, "changes", `{"input":"/preview/structuredContent/results/*/diff","large":20000}`, nil)
	q := question(writer, `{}`)
	q.Preview = jsontree.MustParse(`{"structuredContent":{"results":[{"diff":[` + additions(20_000) + `]},{"diff":[{"op":"remove","path":"/a"}]}]}}`)
	out, err := p.Decide(t.Context(), q, nil)
	if err != nil || !slices.Equal(out.Tokens, []string{"destructive", "large"}) {
		t.Errorf("got %q (%s), %v", out.Tokens, out.Reason, err)
	}
	t.Logf("%d fuel an operation", out.Fuel/20_001)
}

func TestMatchGivesTheTokensOfItsCase(t *testing.T) {
	p := standard(t, "match", `{"cases":[{"when":{"argument":"/env","equals":"prod"},"verdict":"pass","tokens":["production"]}],"otherwise":"pass"}`, nil)
	for arguments, want := range map[string]struct {
		verdict call.Verdict
		tokens  []string
	}{
		`{"env":"prod"}`: {pass, []string{"production"}},
		`{"env":"test"}`: {pass, nil},
		`{}`:             {deny, nil}, // a token may loosen as well as tighten, so neither giving it nor keeping it back is safe
	} {
		if out := p.decide(t, writer, arguments); out.Verdict != want.verdict || !slices.Equal(out.Tokens, want.tokens) {
			t.Errorf("%s gives %v with %q, want %v", arguments, out.Verdict, out.Tokens, want)
		}
	}
	expectRefusal(t, "match", `{"cases":[{"when":{"argument":"/a","exists":true},"verdict":"pass","tokens":["`+strings.Repeat("a", 257)+`"]}]}`, nil, "at most 64")
}
