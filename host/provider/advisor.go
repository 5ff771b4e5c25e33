package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/outbound"
)

const (
	callTask = "An AI agent is about to make the call below. May it run now (allow), should a person look first (review), " +
		"or must it not run (deny)? The projection is what you are shown of its arguments.\n"
	maxReasonBytes = 800
	maxTrials      = 64
)

var verdicts = []string{call.Allow.String(), call.Review.String(), call.Deny.String()}

// An Advisor is a provider on the terms of the config.
type Advisor struct {
	Chooser Chooser
	// Threshold is the least confidence at which an allow stands.
	Threshold float64
	Timeout   time.Duration

	asking singleflight.Group
	trials atomic.Int64 // under way
}

// A Panel is the advisors by name.
type Panel map[string]*Advisor

// Advise asks the providers that d waits for, side by side, and returns d as the strictest of them leaves it.
func (p Panel) Advise(ctx context.Context, c *call.Call, d call.Decision, log *slog.Logger) call.Decision {
	if !d.NeedsAdvice() {
		return d
	}
	choices, faults := make([]Choice, len(d.Consults)), make([]error, len(d.Consults))
	var asking sync.WaitGroup
	for i, consult := range d.Consults {
		asking.Go(func() { choices[i], faults[i] = p[consult.Provider].ask(ctx, c, consult.Projection) })
	}
	asking.Wait()
	for i, consult := range d.Consults {
		if faults[i] != nil && ctx.Err() == nil {
			log.Error("a provider failed", "provider", consult.Provider, "rule", consult.Demand.Rule, "cause", faults[i])
		}
		p[consult.Provider].weigh(&d, consult, choices[i], faults[i])
	}
	return d
}

// Try asks the providers of rules in monitor mode beside the call, and has each answer recorded.
func (p Panel) Try(c *call.Call, trials []call.Consult, log *slog.Logger, record func(call.Advice) error) {
	for _, trial := range trials {
		open := &p[trial.Provider].trials
		if open.Add(1) > maxTrials {
			open.Add(-1)
			log.Warn("a monitored provider was not asked, since it has too many questions open", "provider", trial.Provider, "rule", trial.Demand.Rule)
			continue
		}
		go func() {
			defer open.Add(-1)
			tried := p.Advise(context.Background(), c, call.Decision{Verdict: call.Allow, Consults: []call.Consult{trial}}, log)
			if err := record(tried.Advice[0]); err != nil {
				log.Warn("a monitored provider's answer could not be recorded", "provider", trial.Provider, "cause", err)
			}
		}()
	}
}

// ask gives equal questions that are open at once one answer, so that a burst of calls is not a draw of many.
func (a *Advisor) ask(ctx context.Context, c *call.Call, projection []byte) (Choice, error) {
	shown := &Call{Kind: c.Kind, Server: c.Server, Tool: c.Name, Projection: append([]byte(nil), projection...)}
	q := Question{Task: callTask + string(call.Marshal(shown)), Options: verdicts, Call: shown}
	answered := a.asking.DoChan(q.Task, func() (any, error) { return a.askInTime(context.WithoutCancel(ctx), q) })
	select {
	case answer := <-answered:
		choice, _ := answer.Val.(Choice)
		return choice, answer.Err
	case <-ctx.Done():
		return Choice{}, ctx.Err()
	}
}

// askInTime also survives a chooser that panics or never returns.
func (a *Advisor) askInTime(ctx context.Context, q Question) (Choice, error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	var choice Choice
	done := make(chan error, 1)
	go func() {
		err := errors.New("it panicked")
		defer func() { _ = recover(); done <- err }()
		choice, err = ask(ctx, a.Chooser, q)
	}()
	select {
	case err := <-done:
		return choice, err
	case <-ctx.Done():
		return Choice{}, outbound.ErrLate
	}
}

// weigh adds one provider's answer to d. Its confidence and its words are for the reviewer, since an agent could tune a call by them.
func (a *Advisor) weigh(d *call.Decision, consult call.Consult, choice Choice, fault error) {
	demand := consult.Demand
	advice := call.Advice{Rule: demand.Rule, Provider: consult.Provider, Confidence: choice.Confidence, Code: call.CodeProvider}
	advice.Choice, _ = call.ParseVerdict(choice.Option) // deny, after a fault
	verdict, says := advice.Choice, "advises against this call"
	switch {
	case errors.Is(fault, ErrQuestion):
		advice.Code, says = call.CodeProviderFailed, fmt.Sprintf("was not asked, since what it would be shown is over %d KiB", maxTaskBytes>>10)
	case fault != nil:
		advice.Code, says = call.CodeProviderFailed, "gave no usable answer, and the gateway's log says why"
	case verdict == call.Review:
		says = "advises that a person look at this call"
	case verdict == call.Allow && choice.Confidence < a.Threshold:
		verdict, advice.Code, says = call.Review, call.CodeLowConfidence, "is not sure enough of this call"
	}
	if d.Advice = append(d.Advice, advice); verdict == call.Allow {
		return
	}
	demand.Reason = fmt.Sprintf("the provider %q %s", consult.Provider, says)
	demand.Detail = fmt.Sprintf("It chose %s with confidence %.4g. %s", choice.Option, choice.Confidence, call.Shorten(choice.Reason, maxReasonBytes))
	// An outright denial is named before a failure, so that the agent is not told to try again.
	if verdict < d.Verdict || verdict == call.Deny && d.Code == call.CodeProviderFailed && fault == nil {
		d.Verdict, d.Rule, d.Code, d.Reason = verdict, demand.Rule, advice.Code, demand.Reason
		d.Demands, d.Fallback = nil, consult.Fallback
	}
	if verdict == d.Verdict && fault == nil {
		d.Demands = append(d.Demands, demand)
	}
}
