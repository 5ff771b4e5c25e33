package upstream

import (
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// traceMembers replaces the client's place in a trace with the gateway's. The keys have no prefix (SEP-414).
func traceMembers(t call.Trace) []jsontree.Member {
	members := []jsontree.Member{{Name: "traceparent", JSON: jsontree.AppendQuote(nil, t.Parent)}, {Name: "tracestate"}}
	if t.State != "" {
		members[1].JSON = jsontree.AppendQuote(nil, t.State)
	}
	return members
}

// traceInHeaders is for a server that traces HTTP and not MCP.
func traceInHeaders(header http.Header, t call.Trace) {
	if t.Parent != "" {
		header.Set("Traceparent", t.Parent)
	}
	if t.State != "" {
		header.Set("Tracestate", t.State)
	}
}
