package wasm

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func TestAPolicyIsPutOffUntilItCanReadThePreview(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", "{}")
	q := ask("{}")
	q.Target = call.NewTool("s", call.Digest{}, "t", jsontree.MustParse(`{"steps":[["get","/preview/diff"]]}`))
	q.Preview = call.PreviewToCome
	_, err := p.Decide(t.Context(), q, nil)
	wantFault(t, err, call.CodeAwaitsPreview, "once the preview has run")

	var trace Trace
	q.Preview = jsontree.MustParse(`{"diff":"+one"}`)
	if _, err := p.Decide(t.Context(), q, &trace); err != nil || strings.TrimSpace(trace.Log) != "+one" {
		t.Errorf("the policy read %q, with the error %v", trace.Log, err)
	}
	q.Preview = jsontree.MustParse(`{"diff":"+one","Diff":"+all"}`)
	_, err = p.Decide(t.Context(), q, nil)
	wantFault(t, err, call.CodeAmbiguousKey, "Diff")
}
