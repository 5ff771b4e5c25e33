// Package provider asks outside models for advice. A provider is not trusted: it is shown only a rule's projection,
// it can only tighten a decision, and any answer but one of the options that it was offered is a failure.
// No error of this package quotes a key, an address or what a provider sent.
package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxOptions   = 255
	maxTaskBytes = 128 << 10
)

// A Chooser picks one of a question's options. It may be called from many goroutines, and should return when ctx ends.
type Chooser interface {
	Choose(ctx context.Context, q Question) (Choice, error)
}

// A ChooserFunc is a function that is a Chooser.
type ChooserFunc func(ctx context.Context, q Question) (Choice, error)

// Choose calls f.
func (f ChooserFunc) Choose(ctx context.Context, q Question) (Choice, error) { return f(ctx, q) }

// A Question is a task in words, and the answers that it may get.
type Question struct {
	Task    string
	Options []string
	// Call is set when a rule asks. Task then ends in its JSON, and Options are allow, review and deny.
	Call *Call
}

// A Call is all that a provider learns of one.
type Call struct {
	Kind       string         `json:"kind"`
	Server     string         `json:"server"`
	Tool       string         `json:"tool"`
	Projection jsontext.Value `json:"projection"`
}

// A Choice is the answer to a Question.
type Choice struct {
	Option string
	// Confidence is from 0 to 1.
	Confidence float64
	Reason     string
}

// ErrQuestion is wrapped by the error of a question that was not fit to be sent.
var ErrQuestion = errors.New("the question cannot be asked")

// Choose has c pick the option that best fits a task. Without an error, the choice is one of the options.
func Choose(ctx context.Context, c Chooser, task string, options []string) (Choice, error) {
	return ask(ctx, c, Question{Task: task, Options: options})
}

func ask(ctx context.Context, c Chooser, q Question) (Choice, error) {
	if err := q.check(); err != nil {
		return Choice{}, fmt.Errorf("%w: %w", ErrQuestion, err)
	}
	offered := q.Options
	q.Options = slices.Clone(offered) // so that a chooser cannot add its own
	switch choice, err := c.Choose(ctx, q); {
	case err != nil:
		return Choice{}, err
	case !slices.Contains(offered, choice.Option):
		return Choice{}, errNotOffered
	case !isFraction(choice.Confidence):
		return Choice{}, errors.New("its confidence is not from 0 to 1")
	default:
		return choice, nil
	}
}

var errNotOffered = errors.New("it chose an option that was not offered")

func (q Question) check() error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case blank(q.Task):
		return errors.New("the task is blank: say what is to be decided")
	case len(q.Task) > maxTaskBytes:
		return fmt.Errorf("it is over %d KiB: send less", maxTaskBytes>>10)
	case len(q.Options) == 0 || len(q.Options) > maxOptions:
		return fmt.Errorf("it has %d options: offer 1 to %d", len(q.Options), maxOptions)
	case slices.ContainsFunc(q.Options, blank):
		return errors.New("an option is blank: name each one")
	case len(slices.Compact(slices.Sorted(slices.Values(q.Options)))) < len(q.Options):
		return errors.New("an option is offered twice: name each one once")
	}
	return nil
}

func isFraction(x float64) bool { return x >= 0 && x <= 1 } // which NaN is not
