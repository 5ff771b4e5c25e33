package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// JEV is a Chooser that asks TypeSafe's decision model. It waits until the context's deadline, or else for 30 s.
type JEV struct {
	Key string
	// URL and Model are TypeSafe's endpoint and "jev-latest" if empty.
	URL, Model string
}

type object = map[string]any

// Pointers tell a number that is missing or null from 0.
type jevAnswer struct {
	Type          string              `json:"type"`
	Choice        string              `json:"choice"`
	Confidence    *float64            `json:"confidence"`
	Probabilities map[string]*float64 `json:"probabilities"`
}

// Choose puts q as one question of the type "choice".
func (j JEV) Choose(ctx context.Context, q Question) (Choice, error) {
	if strings.TrimSpace(j.Key) == "" {
		return Choice{}, errors.New("the key for JEV is blank: set JEV_API_KEY")
	}
	criteria := object{}
	for _, option := range q.Options {
		criteria[option] = option
	}
	var reply struct {
		Answers struct {
			Agent *jevAnswer `json:"agent"`
		} `json:"answers"`
	}
	err := post(ctx, cmp.Or(j.URL, "https://api.typesafe.ai/v1/systemone"), j.Key, object{
		"state": q.Task, "model": cmp.Or(j.Model, "jev-latest"),
		"questions": object{"agent": object{"type": "choice", "instructions": "Pick the option that fits the state best.", "criteria": criteria}},
	}, &reply)
	if err != nil {
		return Choice{}, err
	}
	return reply.Answers.Agent.choice(q.Options)
}

func (a *jevAnswer) choice(options []string) (Choice, error) {
	switch {
	case a == nil || a.Type != "choice" || a.Confidence == nil:
		return Choice{}, errShape
	case !slices.Contains(options, a.Choice):
		return Choice{}, errNotOffered
	case len(a.Probabilities) != len(options) || slices.ContainsFunc(options, func(option string) bool { return a.Probabilities[option] == nil }):
		return Choice{}, errors.New("its probabilities are not those of the options")
	}
	var runnerUp string
	for _, option := range options {
		switch p := *a.Probabilities[option]; {
		case !isFraction(p):
			return Choice{}, errors.New("one of its probabilities is not from 0 to 1")
		case p > *a.Probabilities[a.Choice]:
			return Choice{}, errors.New("it did not choose its likeliest option")
		case option != a.Choice && (runnerUp == "" || p > *a.Probabilities[runnerUp]):
			runnerUp = option
		}
	}
	reason := fmt.Sprintf("JEV chose %s with %.0f%% confidence", a.Choice, *a.Confidence*100)
	if runnerUp != "" {
		reason += ", ahead of " + runnerUp
	}
	return Choice{Option: a.Choice, Confidence: *a.Confidence, Reason: reason}, nil
}
