package gate

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// This file is the one exception to "the agent cannot approve": it takes the client's word that a person answered.

const (
	elicit = "elicitation/create"
	// maxPrompt is the most that a client's dialog is trusted to show whole.
	maxPrompt = 4000
	// promptKey names the prompt among a modern client's inputs. PromptMark starts its requestState, and none of the ledger's.
	promptKey, promptMark = "tollgate/approval", "approval:"

	promptForm = `{"type":"object","properties":{"decision":{"type":"string","title":"Decision","enum":["reject","approve"]},` +
		`"reason":{"type":"string","title":"Reason","maxLength":1000}},"required":["decision"%s]}`
)

// prompted is the reviewer that the log names.
var prompted = review.Reviewer{Name: review.Prompted}

var promptSecret = sync.OnceValue(rand.Text)

// prompt returns the params of an elicitation that asks the client's user to decide a request, or nil if they may not.
func (g *Gate) prompt(ctx context.Context, r *Request, id string) []byte {
	if !r.Local || r.asked || !g.current().Elicit {
		return nil
	}
	if modes := r.Listener.Peer().Capabilities.Get("elicitation"); !modes.Exists() || modes.Get("url").Exists() && !modes.Get("form").Exists() {
		return nil
	}
	request, err := g.ledger.Request(ctx, id)
	if err != nil || request.State != review.Pending || len(request.Arguments)+len(request.Preview) > maxPrompt {
		return nil
	}
	lines := []string{
		fmt.Sprintf("tollgate asks whether the %s %q of server %q may be used, once (request %s).", request.Kind, request.Tool, request.Server, id),
		"Arguments: " + string(request.Arguments),
	}
	if request.Preview != nil {
		lines = append(lines, "Preview: "+string(request.Preview))
	}
	if !request.RanAt.IsZero() {
		lines = append(lines, "An identical call ran within the last hour.")
	}
	var required string
	for _, d := range request.Demands {
		if len(d.Roles) > 0 || d.Approvers > 1 || d.Passkey || d.Rule == policy.GatewayRule { // the last is a changed definition
			return nil
		}
		if lines = append(lines, fmt.Sprintf("Rule %q: %s", d.Rule, d.Reason)); d.NeedsReason {
			required = `,"reason"`
		}
	}
	for i, line := range lines {
		lines[i] = terminal.Escape(line)
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxPrompt {
		return nil
	}
	return call.Marshal(map[string]any{"message": text, "requestedSchema": jsontext.Value(fmt.Sprintf(promptForm, required))})
}

// ask puts a prompt to a legacy client until ctx ends, unless another of the request's callers is doing so.
func (g *Gate) ask(ctx context.Context, client call.Listener, id string, prompt []byte) {
	if _, open := g.prompts.LoadOrStore(id, true); open {
		return
	}
	defer g.prompts.Delete(id)
	if answer := client.Ask(ctx, elicit, jsontree.MustParse(string(prompt))); !answer.Error {
		response, _ := jsontree.Parse(answer.JSON) // one that cannot be read decides nothing
		g.vote(context.WithoutCancel(ctx), id, response)
	}
}

// promptRound puts a prompt to a modern client, which repeats c with the response.
func promptRound(c *call.Call, id string, prompt []byte) call.Answer {
	return call.Answer{JSON: call.Marshal(map[string]any{
		"resultType": call.InputRequired, "requestState": promptState(c, id),
		"inputRequests": map[string]any{promptKey: map[string]any{"method": elicit, "params": jsontext.Value(prompt)}},
	})}
}

// promptState is proof that this process asked about this call. A server's own state reaches the client only sealed.
func promptState(c *call.Call, id string) string {
	mac, digest := hmac.New(sha256.New, []byte(promptSecret())), c.Digest()
	mac.Write(append(digest[:], id...))
	return fmt.Sprintf("%s%s:%x", promptMark, id, mac.Sum(nil))
}

// takeResponse casts a modern client's vote, and leaves r as a first round that waits on that request.
func (g *Gate) takeResponse(ctx context.Context, r *Request, c *call.Call) error {
	id, _, _ := strings.Cut(strings.TrimPrefix(r.State, promptMark), ":")
	if !r.Local || !hmac.Equal([]byte(r.State), []byte(promptState(c, id))) {
		return errors.New("the requestState was not issued for this call: start the call again, without requestState and inputResponses")
	}
	g.vote(ctx, id, r.Responses.Get(promptKey))
	r.joins, r.asked, r.State, r.Responses, c.Round = id, true, "", jsontree.Value{}, call.Round{}
	return nil
}

// vote approves only on an explicit choice, since some clients accept a form without showing it.
func (g *Gate) vote(ctx context.Context, id string, response jsontree.Value) {
	var err error
	action, choice, reason := response.Get("action").AsString(), response.Get("content", "decision").AsString(), response.Get("content", "reason").AsString()
	switch {
	case !g.current().Elicit:
	case action == "accept" && choice == "approve":
		_, err = g.ledger.Approve(ctx, id, prompted, reason)
	case action == "accept" && choice == "reject", action == "decline":
		_, err = g.ledger.Reject(ctx, id, prompted, reason)
	}
	if err != nil {
		g.log.Warn("the answer to the client's prompt did not count", "id", id, "cause", err)
	}
}
