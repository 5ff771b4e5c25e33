package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host"
)

const maxBody = 1 << 20

// routes offers the tools as plain HTTP. The gateway checks both tokens, and each call takes the same path as over MCP.
func (a *agent) routes() []host.Route {
	return []host.Route{
		host.ForAnyone("GET /health", func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, map[string]string{"status": "ok"})
		}),
		host.ForCallers("POST /decide", route("decision", nil)),
		host.ForCallers("POST /route/skill", route("skill", skillNames())),
		host.ForCallers("POST /route/agent", route("agent", []string{"coding_agent", "writing_agent", "general_agent"})),
		host.ForCallers("POST /api/v1/agent/run", func(w http.ResponseWriter, req *http.Request, c *host.Caller) {
			var q question
			var result jsontext.Value
			if read(w, req, &q) && call(w, req, c, "agent_run", question{Task: q.Task}, &result) {
				reply(w, http.StatusOK, result)
			}
		}),
		host.ForCallers("POST /api/v1/controlled-agent/run", func(w http.ResponseWriter, req *http.Request, c *host.Caller) {
			var body, result jsontext.Value
			if read(w, req, &body) && call(w, req, c, "controlled_agent_run", body, &result) {
				reply(w, http.StatusOK, result)
			}
		}),
		host.ForReviewers("POST /api/v1/controlled-agent/{run_id}/approve", a.approve),
	}
}

// route returns the handler that picks among options, or among the body's if there are none, and gives the pick a name.
func route(name string, options []string) func(http.ResponseWriter, *http.Request, *host.Caller) {
	return func(w http.ResponseWriter, req *http.Request, c *host.Caller) {
		var q question
		if !read(w, req, &q) {
			return
		}
		if options != nil {
			q.Options = options
		}
		if chosen := new(answer); call(w, req, c, "jev_decide", q, chosen) {
			reply(w, http.StatusOK, map[string]any{name: chosen.Decision, "confidence": chosen.Confidence, "reason": chosen.Reason})
		}
	}
}

func (a *agent) approve(w http.ResponseWriter, req *http.Request, reviewer *host.Reviewer) {
	var body struct {
		ActionID string `json:"action_id"`
		Reason   string `json:"reason"`
	}
	if !read(w, req, &body, json.RejectUnknownMembers(true)) {
		return
	} else if body.ActionID == "" {
		refuse(w, http.StatusUnprocessableEntity, "the body has no action_id: give that of the pending_action")
		return
	}
	ctx := context.WithoutCancel(req.Context()) // a reviewer who hangs up does not cut the run short
	shown, err := a.loop.resume(ctx, req.PathValue("run_id"), body.ActionID, func(_, request string) error {
		if _, err := reviewer.Approve(ctx, request, body.Reason); !errors.Is(err, host.ErrNotPending) {
			return err
		}
		return nil // it was decided elsewhere, and the run goes on with that
	})
	switch {
	case err == nil:
		reply(w, http.StatusOK, shown)
	case errors.Is(err, errNotPending):
		refuse(w, http.StatusConflict, err.Error())
	case errors.Is(err, errNotApproved):
		refuse(w, http.StatusAccepted, "the approval is counted, and the action needs more")
	default:
		refuse(w, http.StatusForbidden, err.Error())
	}
}

// read decodes a body that is a JSON object, or else answers.
func read(w http.ResponseWriter, req *http.Request, into any, options ...json.Options) bool {
	var body jsontext.Value
	err := json.UnmarshalRead(http.MaxBytesReader(w, req.Body, maxBody), &body)
	if err != nil || body.Kind() != '{' || json.Unmarshal(body, into, options...) != nil {
		refuse(w, http.StatusUnprocessableEntity, "the body is not what this route takes: send one JSON object of its fields, of at most 1 MiB")
		return false
	}
	return true
}

// call decodes a tool's result, or else answers.
func call(w http.ResponseWriter, req *http.Request, c *host.Caller, tool string, arguments, into any) bool {
	result, err := c.Call(req.Context(), tool, arguments)
	if err == nil {
		err = result.Decode(into)
	}
	switch {
	case err == nil:
		return true
	case result.Text() == errProvider.Error():
		refuse(w, http.StatusBadGateway, err.Error())
	case result.Outcome == host.Failed || result.Code == "invalid_arguments" || result.Code == "ambiguous_key":
		refuse(w, http.StatusUnprocessableEntity, err.Error())
	case result.Verdict == host.Review:
		refuse(w, http.StatusAccepted, err.Error())
	case errors.Is(err, host.ErrUnknownTool) || result.Verdict == host.Deny && result.Rule != "" && result.Code != "unrecorded":
		refuse(w, http.StatusForbidden, err.Error())
	default:
		refuse(w, http.StatusServiceUnavailable, err.Error())
	}
	return false
}

func refuse(w http.ResponseWriter, status int, detail string) {
	reply(w, status, map[string]string{"detail": detail})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true)) // a client that has gone needs none
}
