package front

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// answerModern serves revision 2026-07-28.
func (r *request) answerModern() call.Answer {
	switch r.method {
	case "server/discover":
		return r.introduce(map[string]any{"supportedVersions": call.Revisions})
	case "subscriptions/listen":
		return r.listen(r.params.Get("notifications"))
	}
	return r.answerAlike()
}

// retiredCodes has a stand-in for each error code that the revision forbids (Basic, "Error Codes"). The second asked for a visit to a URL.
var retiredCodes = map[int]int{call.ResourceNotFound: call.InvalidParams, -32042: call.InternalError}

// modernize adds what the revision requires and the answer lacks, as one from a legacy server or the gateway does.
// What may be cached is private whatever the server says, since the rules may keep it from another caller.
func modernize(method string, answer call.Answer) call.Answer {
	if answer.Error {
		if code, retired := retiredCodes[answer.ErrorCode()]; retired {
			return answer.With(jsontree.Member{Name: "code", JSON: []byte(strconv.Itoa(code))})
		}
		return answer
	}
	var changes []jsontree.Member
	members := answer.Outline()
	set := func(name, value string) { changes = append(changes, jsontree.Member{Name: name, JSON: []byte(value)}) }
	if !members.Get("resultType").Exists() {
		meta, _ := jsontree.Outline(members.Get("_meta").Raw(), 1) // it may have none
		set("resultType", `"complete"`)
		set("_meta", string(meta.AppendWith(nil, jsontree.Member{Name: rpc.MetaServerInfo, JSON: rpc.Self})))
	}
	if cacheable := method == "server/discover" || method == rpc.Resources.Use || strings.HasSuffix(method, "/list"); cacheable && answer.Outcome() != call.InputRequired {
		if set("cacheScope", `"private"`); !members.Get("ttlMs").Exists() {
			set("ttlMs", "0")
		}
	}
	if changes == nil {
		return answer
	}
	return call.AnswerOf(members, false).With(changes...)
}

// A subscription is the listener of one subscriptions/listen request.
type subscription struct {
	call.Deaf
	id           jsontree.Value
	out          rpc.Sender
	acknowledged chan struct{}
}

func (s *subscription) send(method string, params jsontree.Value, members ...jsontree.Member) {
	meta, _ := jsontree.Outline(params.Get("_meta").Raw(), 1) // it may have none
	tag := jsontree.Member{Name: "_meta", JSON: meta.AppendWith(nil, jsontree.Member{Name: rpc.MetaSubscription, JSON: s.id.Raw()})}
	_ = s.out.Send(rpc.Notification(method, params.AppendWith(nil, append(members, tag)...))) // a client that has gone needs none
}

// Notify passes on a resource's update. One from before the acknowledgement is no news to the client.
func (s *subscription) Notify(method string, params jsontree.Value) {
	select {
	case <-s.acknowledged:
		s.send(method, params)
	default:
	}
}

// listen serves a subscription until the client cancels it or leaves.
func (r *request) listen(filter jsontree.Value) call.Answer {
	ctx, end := context.WithCancel(r.ctx)
	defer end()
	defer context.AfterFunc(r.present, end)()
	s, agreed := &subscription{id: r.id, out: r.out, acknowledged: make(chan struct{})}, map[string]any{}

	var uris []string
	for uri := range filter.Get("resourceSubscriptions").Children() {
		if uris = append(uris, uri.AsString()); len(uris) > maxSubscriptions {
			return call.ErrorAnswer(call.InvalidParams, fmt.Sprintf("a subscription may name %d resources at most: spread them over several", maxSubscriptions))
		}
	}
	uris = slices.DeleteFunc(uris, func(uri string) bool {
		one := r.naming(rpc.Resources, uri)
		one.Listener = s
		return r.session.gate.Subscribe(ctx, one).Error
	})
	if len(uris) > 0 {
		agreed["resourceSubscriptions"] = uris
	}

	changes := &announcer{ctx: ctx, gate: r.session.gate, view: r.client.view, caller: r.caller(), announce: func(f *rpc.Family) {
		if <-s.acknowledged; filter.Get(f.Filter).Kind() == jsontree.True && ctx.Err() == nil {
			s.send(f.Changed, jsontree.Value{})
		}
	}}
	r.client.view.Watch(ctx, watcher{call.Deaf{}, changes})
	for _, f := range rpc.Families {
		if filter.Get(f.Filter).Kind() == jsontree.True {
			agreed[f.Filter] = true
			changes.look(f)
		}
	}
	s.send("notifications/subscriptions/acknowledged", jsontree.Value{}, jsontree.Member{Name: "notifications", JSON: call.Marshal(agreed)})
	close(s.acknowledged)
	<-ctx.Done()
	return call.Answer{JSON: fmt.Appendf(nil, `{"_meta":{%q:%s}}`, rpc.MetaSubscription, r.id.Raw())}
}
