package call

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Guidance is what a decision tells the agent besides its reason. Plugins have a say in it, so it is never logged.
type Guidance struct {
	// Tokens tag this call, in order of name. Uncovered are those of them that trigger no rule for it.
	Tokens    []string `json:"tokens,omitempty"`
	Uncovered []string `json:"uncovered_tokens,omitempty"`
	// Fallback is set only for a call that is denied or held.
	Fallback *Fallback `json:"fallback,omitzero"`
	// Risk is the JSON from the strictest rule that rated the call, the first among equals.
	Risk jsontext.Value `json:"risk,omitzero"`
}

// A Fallback is advice on what to do in place of a call. The gateway does not act on it.
type Fallback struct {
	Kind       string `json:"kind"`
	Action     string `json:"action,omitzero"`
	PolicyPath string `json:"policy_path,omitzero"`
}

// The kinds of fallback.
const (
	Block                 = "block"
	PickAlternative       = "pick_alternative" // the one named by Action
	LowestRiskAlternative = "lowest_risk_alternative"
	KeepCurrentState      = "keep_current_state"
	DelegateTo            = "delegate_to" // the policy at PolicyPath
)

var fallbackKinds = []string{Block, PickAlternative, LowestRiskAlternative, KeepCurrentState, DelegateTo}

// ParseFallback reads JSON that is a fallback, or only its kind as a string.
func ParseFallback(text []byte) (*Fallback, error) {
	f := new(Fallback)
	if json.Unmarshal(text, &f.Kind) != nil && json.Unmarshal(text, f, json.RejectUnknownMembers(true)) != nil {
		return nil, errors.New(`the fallback cannot be read: give a kind such as "block", or a table of strings with kind, and action or policy_path`)
	}
	switch {
	case !slices.Contains(fallbackKinds, f.Kind):
		return nil, fmt.Errorf("there is no kind of fallback %.100q: use one of %s", f.Kind, strings.Join(fallbackKinds, ", "))
	case (f.Kind == PickAlternative) != (strings.TrimSpace(f.Action) != ""):
		return nil, errors.New("the fallback pick_alternative needs an action, and no other kind takes one: add or remove it")
	case (f.Kind == DelegateTo) != (strings.TrimSpace(f.PolicyPath) != ""):
		return nil, errors.New("the fallback delegate_to needs a policy_path, and no other kind takes one: add or remove it")
	}
	return f, nil
}

// String says what to do, in words for a model.
func (f *Fallback) String() string {
	switch f.Kind {
	case PickAlternative:
		return fmt.Sprintf("use the alternative %q", f.Action)
	case LowestRiskAlternative:
		return "use the least risky of your alternatives"
	case KeepCurrentState:
		return "keep things as they are, and note this change as pending"
	case DelegateTo:
		return fmt.Sprintf("follow the policy %q", f.PolicyPath)
	}
	return "do nothing in its place"
}
