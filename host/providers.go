package host

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/provider"
)

type (
	// A Provider picks one of a question's options. It has the one method
	//
	//	Choose(ctx context.Context, q Question) (Choice, error)
	//
	// As a rule's provider it is asked about each call that the rules allow, and can only tighten that.
	Provider = provider.Chooser
	// A ProviderFunc is a function that is a Provider.
	ProviderFunc = provider.ChooserFunc
	// A Question has a Task and its Options. When a rule asks, Call holds the tool's name and the rule's projection.
	Question = provider.Question
	// A Choice is an Option, a Confidence from 0 to 1, and a Reason.
	Choice = provider.Choice
	// JEV is the Provider that asks TypeSafe's decision model, with the user's Key.
	JEV = provider.JEV
)

// ErrQuestion is wrapped by the error of Choose if the task or the options are at fault, and not the provider.
var ErrQuestion = provider.ErrQuestion

// Choose has p pick the option that best fits a task. It takes 1 to 255 distinct options, and without an error the choice is one of them.
func Choose(ctx context.Context, p Provider, task string, options []string) (Choice, error) {
	return provider.Choose(ctx, p, task, options)
}
