package console

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A CallerHandler serves a principal, whose credential is good until valid ends. It never sees the token.
type CallerHandler func(valid context.Context, w http.ResponseWriter, req *http.Request, principal front.Principal)

// An errand is one request by a principal.
type errand struct {
	life context.Context // the server's
	w    http.ResponseWriter
	req  *http.Request
	gate *gate.Gate
	body jsontree.Value
	gate.Client
}

// MountCallers adds the part of the API that is for principals, whom admit tells from strangers.
// It shares the endpoint's limits, and its calls run until life ends at the latest.
func (c *Console) MountCallers(life context.Context, mux Mux, g *gate.Gate, endpoint *front.Endpoint, admit func(CallerHandler) http.HandlerFunc) {
	for r, serve := range map[route]func(*errand) error{
		{"GET", "/tools"}: (*errand).listTools, {"POST", "/decide"}: (*errand).decide, {"POST", "/call"}: (*errand).call, {"POST", "/resume"}: (*errand).resume,
	} {
		r.mount(mux, admit(func(valid context.Context, w http.ResponseWriter, req *http.Request, principal front.Principal) {
			present, leave := context.WithCancel(valid) // as a child it ends in the same step, so no approval can slip in between
			defer leave()
			defer context.AfterFunc(req.Context(), leave)()
			defer context.AfterFunc(c.open, leave)()
			e := &errand{life: life, w: w, req: req, gate: g, Client: gate.Client{Caller: principal, Listener: call.Deaf{}, Present: present}}
			if err := e.run(endpoint, serve); err != nil {
				writeError(w, err)
			}
		}))
	}
}

func (e *errand) run(endpoint *front.Endpoint, serve func(*errand) error) (err error) {
	AllowWait(e.w)
	if e.req.Method == http.MethodPost {
		if err := checkType(e.req); err != nil {
			return err
		}
		text, release, status := endpoint.ReadBody(e.w, e.req)
		defer release()
		if status != http.StatusOK {
			return errorf(status, "nothing ran, since the body was not taken in (%s): send at most 64 MiB, without a pause", http.StatusText(status))
		}
		if e.body, err = jsontree.Parse(text); err != nil {
			return e.malformed("%v", err)
		}
	}
	if e.View, err = e.gate.View(e.Caller().Principal, e.Listener.Peer()); err != nil {
		return errorf(http.StatusServiceUnavailable, "%v", err)
	}
	return serve(e)
}

func (e *errand) malformed(format string, args ...any) error {
	e.gate.RecordMalformed(e.req.Context(), e.Caller(), "")
	return errorf(http.StatusBadRequest, "tollgate refused this body, and nothing ran: %s", fmt.Sprintf(format, args...))
}

func (e *errand) listTools() error {
	ctx := e.req.Context()
	list, err := e.gate.List(ctx, rpc.Tools, e.View.List(ctx, rpc.Tools), e.Caller())
	if err == nil {
		WriteJSON(e.w, http.StatusOK, list.JSON)
	}
	return err
}

func (e *errand) request() (*gate.Request, error) {
	tool, arguments := e.body.Get("tool"), e.body.Get("arguments")
	other := e.body.First().Next()
	if arguments.Exists() {
		other = other.Next()
	}
	if tool.Kind() != jsontree.String || arguments.Exists() && arguments.Kind() != jsontree.Object || other.Exists() {
		return nil, e.malformed(`send {"tool": "NAME", "arguments": {…}} and nothing else`)
	}
	return &gate.Request{Client: e.Client, Family: rpc.Tools, Name: tool.AsString(), Arguments: arguments}, nil
}

// decide gives the decision and not its account, which shows what policies read.
func (e *errand) decide() error {
	var tokens []string
	if given := e.body.Get("tokens"); given.Exists() {
		if json.Unmarshal(given.Raw(), &tokens) != nil {
			return e.malformed("give tokens as a list of strings")
		} else if err := call.CheckTokens(tokens); err != nil {
			return e.malformed("%v", err)
		}
		e.body = jsontree.MustParse(string(e.body.AppendWith(nil, jsontree.Member{Name: "tokens"})))
	}
	r, err := e.request()
	if err != nil {
		return err
	}
	dry, refusal := e.gate.Decide(e.req.Context(), r, tokens...)
	if dry == nil && refusal.Error {
		return e.reply(refusal)
	} else if dry == nil {
		return errorf(http.StatusServiceUnavailable, "the decision could not be recorded: try again")
	}
	write(e.w, http.StatusOK, struct {
		call.Notice
		Caveat string `json:"caveat,omitzero"`
	}{call.Notice{Verdict: dry.Verdict, Rule: dry.Rule, Code: dry.Code, Reason: dry.Reason, Guidance: dry.Guidance}, dry.Caveat})
	return nil
}

func (e *errand) call() error {
	r, err := e.request()
	if err != nil {
		return err
	}
	if keys := e.req.Header["Idempotency-Key"]; len(keys) > 1 || len(keys) == 1 && keys[0] == "" {
		return e.malformed("send one Idempotency-Key that is not empty, or none")
	}
	r.IdempotencyKey = e.req.Header.Get("Idempotency-Key")
	return e.send(r)
}

func (e *errand) resume() error {
	if e.body.Kind() != jsontree.Object {
		return e.malformed(`send {"id": "ID"}`)
	}
	return e.send(&gate.Request{Client: e.Client, Family: rpc.Tools, Name: call.ResumeTool, Arguments: e.body})
}

// send lets a call that has started outlive its connection, so that a retry finds its outcome.
func (e *errand) send(r *gate.Request) error {
	return e.reply(e.gate.Contain(func() call.Answer { return e.gate.Call(e.life, r) }))
}

func (e *errand) reply(answer call.Answer) error {
	if answer.Error {
		status := http.StatusBadGateway
		if answer.ErrorCode() == call.InvalidParams {
			status = http.StatusBadRequest
		}
		return errorf(status, "%s", answer.Outline().Get("message").AsString())
	}
	if answer.Notice == nil {
		WriteJSON(e.w, http.StatusOK, []byte(`{"result":`), answer.JSON, []byte("}"))
		return nil
	}
	text := jsontree.MustParse(string(answer.JSON)).Get("content").First().Get("text")
	write(e.w, statusOf(*answer.Notice), map[string]any{"decision": answer.Notice, "message": text.AsString()})
	return nil
}

func statusOf(n call.Notice) int {
	switch {
	case n.Outcome != "":
		return http.StatusBadGateway
	case n.Verdict == call.Review:
		return http.StatusAccepted
	case n.Code == call.CodeInvalidArguments || n.Code == call.CodeAmbiguousKey || n.Code == call.CodeUncountable:
		return http.StatusBadRequest
	case n.Code == call.CodeUnknownRequest:
		return http.StatusNotFound
	case n.Code == ledger.CodeKeyReused:
		return http.StatusConflict
	case n.Code == ledger.CodeQueueFull:
		return http.StatusTooManyRequests
	case n.Code == call.CodeDraining, n.Code == call.CodeUnrecorded:
		return http.StatusServiceUnavailable
	}
	return http.StatusForbidden
}
