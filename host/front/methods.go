package front

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// answer serves a request in its client's revision.
func (r *request) answer() call.Answer {
	modern := r.client.peer.Modern()
	switch f := rpc.Governed(r.method); {
	case f != nil && modern:
		return modernize(r.method, r.call(f))
	case f != nil:
		return withObjectContent(r.call(f))
	case modern:
		return modernize(r.method, r.answerModern())
	}
	return r.answerLegacy()
}

// answerAlike serves what all revisions have beside calls.
func (r *request) answerAlike() call.Answer {
	for _, f := range rpc.Families {
		if r.method == f.List {
			return r.list(f)
		}
	}
	if r.method == "completion/complete" {
		return r.complete()
	}
	return call.ErrorAnswer(call.MethodNotFound, fmt.Sprintf("tollgate does not serve %.100q: use only the capabilities that it declares", r.method))
}

// list gives all of a list in one page.
func (r *request) list(f *rpc.Family) call.Answer {
	if r.params.Get("cursor").AsString() != "" {
		return call.ErrorAnswer(call.InvalidParams, "tollgate gave no such cursor: ask again without one")
	}
	list, err := r.session.gate.List(r.ctx, f, r.client.view.List(r.ctx, f), r.caller()())
	if err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	if !r.client.peer.Modern() {
		r.session.changes.hold(f, list)
		r.session.changes.Changed(f, false) // it may have changed again while it was being written
	}
	return call.Answer{JSON: list.JSON}
}

func (r *request) complete() call.Answer {
	ref := r.params.Get("ref")
	f, name := rpc.Prompts, ref.Get("name").AsString()
	if ref.Get("type").AsString() == "ref/resource" {
		if f, name = rpc.Resources, ref.Get("uri").AsString(); strings.Contains(name, "{") {
			f = rpc.Templates
		}
	}
	return r.session.gate.Complete(r.ctx, r.naming(f, name), r.params)
}
