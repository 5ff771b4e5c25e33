package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/host"
)

// maxPaused bounds the runs that wait. Past it, the one that has waited longest is forgotten.
const maxPaused = 1000

var (
	errNotPending  = errors.New("no such action is pending: give the run_id and the pending_action's action_id of a run that is paused")
	errNotApproved = errors.New("the action is not approved yet, and this cannot approve it")
)

// A loop asks a planner for actions, and has the gateway run them.
type loop struct {
	plan   planner
	paused *lru.Cache[string, *run]
}

func newLoop(plan planner) *loop {
	paused, _ := lru.New[string, *run](maxPaused) // only a size below 1 fails
	return &loop{plan: plan, paused: paused}
}

type run struct {
	owner    *host.Caller
	maxSteps int

	mu   sync.Mutex
	seen []observation
	trace
}

// start runs a task for a principal until it ends or needs a person.
func (l *loop) start(ctx context.Context, owner *host.Caller, task string, maxSteps int) trace {
	r := &run{owner: owner, maxSteps: maxSteps, trace: trace{RunID: uuid.NewString(), Task: task}}
	r.mu.Lock()
	defer r.mu.Unlock()
	return l.advance(ctx, r)
}

// resume goes on with a paused run, if admit lets it and a reviewer has decided. Admit gets the run's owner, and the id of its request.
func (l *loop) resume(ctx context.Context, runID, actionID string, admit func(owner, request string) error) (trace, error) {
	r, ok := l.paused.Peek(runID)
	if !ok {
		return trace{}, errNotPending
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.PendingAction == nil || r.PendingAction.ActionID != actionID {
		return trace{}, errNotPending
	}
	request := r.PendingDecision.ID
	if err := admit(r.owner.Name(), request); err != nil {
		return trace{}, err
	}
	result, err := r.owner.Resume(ctx, request)
	if err != nil {
		return trace{}, err
	} else if result.Verdict == host.Review {
		return trace{}, fmt.Errorf("%w: ask a reviewer to decide request %s, and then try again", errNotApproved, request)
	}
	l.paused.Remove(runID)
	r.Status, r.StopReason, r.PendingAction, r.PendingDecision = "", "", nil, nil
	r.observe(result)
	return l.advance(ctx, r), nil
}

func (l *loop) advance(ctx context.Context, r *run) trace {
	for r.Status == "" {
		r.Steps = append(r.Steps, step{Step: len(r.Steps) + 1})
		if err := l.step(ctx, r); err != nil {
			r.fail(err.Error())
		}
	}
	if r.Status == approvalRequired {
		l.paused.Add(r.RunID, r)
	}
	shown := r.trace
	shown.Steps = slices.Clone(shown.Steps)
	return shown
}

func (l *loop) step(ctx context.Context, r *run) error {
	s := r.last()
	next, err := l.plan(ctx, r.Task, slices.Clone(r.seen))
	if err != nil {
		return fmt.Errorf("the planner failed: %w", err)
	}
	if next.action == nil {
		s.ExecutionStatus, s.FinalOutput = finished, next.output
		r.Status, r.FinalOutput, r.StopReason = cmp.Or(next.status, completed), next.output, "the planner finished"
		return nil
	}
	action := *next.action
	action.ActionID, action.CreatedAt = cmp.Or(action.ActionID, uuid.NewString()), time.Now().UTC()
	repeated := slices.ContainsFunc(r.Steps, func(earlier step) bool {
		return earlier.Proposal != nil && earlier.Proposal.ActionID == action.ActionID
	})
	switch s.Proposal = action.shown(); {
	case repeated:
		return errors.New("the planner repeated an action_id")
	case strings.TrimSpace(action.Description) == "" || utf8.RuneCountInString(action.Description) > 500:
		return errors.New("the planner gave an action no description of 1 to 500 characters")
	case s.Step > r.maxSteps:
		s.ExecutionStatus, r.Status, r.StopReason = blocked, blocked, "max_steps reached"
		return nil
	}
	result, err := r.owner.Call(ctx, action.Tool, action.Arguments)
	if errors.Is(err, host.ErrUnknownTool) {
		result.Verdict, result.Reason = host.Deny, "the loop has no such tool"
	} else if err != nil {
		return err
	}
	r.observe(result)
	return nil
}

func (r *run) last() *step { return &r.Steps[len(r.Steps)-1] }

// observe takes in the result of the last step's action.
func (r *run) observe(result host.Result) {
	s := r.last()
	seen := s.record(result)
	switch {
	case result.Verdict == host.Review:
		r.Status, r.StopReason, r.PendingAction, r.PendingDecision = approvalRequired, "an action waits for a reviewer", s.Proposal, s.Decision
	case result.Outcome == host.NotSent || result.Outcome == host.Unknown || result.Code == "provider_failed" || result.Code == "unrecorded":
		r.fail(result.Reason)
	default:
		r.seen = append(r.seen, seen)
	}
}

func (r *run) fail(reason string) {
	r.Status, r.StopReason, r.last().ExecutionStatus, r.last().Error = failed, reason, toolError, reason
}
