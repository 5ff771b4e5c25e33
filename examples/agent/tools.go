package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host"
)

// errProvider is all that a caller learns of why the chooser failed.
var errProvider = errors.New("the decision provider failed: try again later")

type agent struct {
	chooser host.Provider
	loop    *loop
}

func newAgent(chooser host.Provider, plan planner) *agent { return &agent{chooser, newLoop(plan)} }

const taskProperty = `"task": {"type": "string", "pattern": "\\S", "maxLength": 4000}`

func object(properties string, required ...string) string {
	return fmt.Sprintf(`{"type": "object", "properties": {%s}, "required": ["%s"], "additionalProperties": false}`, properties, strings.Join(required, `", "`))
}

func (a *agent) tools() []host.Tool {
	return []host.Tool{{
		Name: "jev_decide", Description: "Pick the option that best fits a task.",
		InputSchema: object(taskProperty+`, "options": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 255}`, "task", "options"),
		Annotations: host.Annotations{ReadOnly: true, OpenWorld: true}, Run: host.With(a.decide),
	}, {
		Name: "agent_run", Description: "Route a task to a skill, and run that. The result says whether the skill is only simulated.",
		InputSchema: object(taskProperty, "task"), Annotations: host.Annotations{OpenWorld: true}, Run: host.With(a.runSkill),
	}, {
		Name: "list_skills", Description: "List the names of the skills." + describeSkills(),
		Annotations: host.Annotations{ReadOnly: true}, Run: func(context.Context, *host.Call) (any, error) { return skillNames(), nil },
	}, {
		Name: "controlled_agent_run", Description: "Work on a task in the sandbox, step by step, and return the trace. The run pauses at an action that needs a person.",
		InputSchema: object(taskProperty+`, "max_steps": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5}`, "task"),
		Annotations: host.Annotations{Destructive: true}, Run: host.With(a.runLoop),
	}, {
		Name: "approve_action", Description: "Go on with a paused run, once a reviewer has decided its action. This tool cannot approve anything.",
		InputSchema: object(`"run_id": {"type": "string"}, "action_id": {"type": "string"}`, "run_id", "action_id"),
		Annotations: host.Annotations{Destructive: true}, Run: host.With(a.resumeLoop),
	}}
}

func describeSkills() (text string) {
	for _, s := range skills {
		if text += "\n" + s.name + ": " + s.description; s.simulated {
			text += " (simulated)"
		}
	}
	return text
}

type question struct {
	Task    string   `json:"task"`
	Options []string `json:"options,omitempty"`
}

type answer struct {
	Decision   string  `json:"decision"`
	Confidence float64 `json:"confidence"`
	Reason     string  `json:"reason"`
}

func (a *agent) choose(ctx context.Context, task string, options []string) (answer, error) {
	choice, err := host.Choose(ctx, a.chooser, task, options)
	if err != nil && !errors.Is(err, host.ErrQuestion) {
		err = errProvider
	}
	return answer{choice.Option, choice.Confidence, choice.Reason}, err
}

func (a *agent) decide(ctx context.Context, _ *host.Call, q question) (any, error) {
	return a.choose(ctx, q.Task, q.Options)
}

func (a *agent) runSkill(ctx context.Context, _ *host.Call, q question) (any, error) {
	chosen, err := a.choose(ctx, q.Task, skillNames())
	if err != nil {
		return nil, err
	}
	s := skills[slices.Index(skillNames(), chosen.Decision)]
	return map[string]map[string]any{
		"decision":  {"skill": s.name, "confidence": chosen.Confidence},
		"execution": {"status": completed, "result": s.execute(q.Task), "simulated": s.simulated},
	}, nil
}

type assignment struct {
	Task     string  `json:"task"`
	MaxSteps float64 `json:"max_steps"` // to a schema, 5.0 is an integer
}

func (a *agent) runLoop(ctx context.Context, c *host.Call, in assignment) (any, error) {
	if strings.TrimSpace(in.Task) == "" { // the schema knows only ASCII's spaces
		return nil, errors.New("the task is blank: say what is to be done")
	}
	return a.loop.start(ctx, c.Caller(), in.Task, cmp.Or(int(in.MaxSteps), 5)), nil
}

type pausedAction struct {
	RunID    string `json:"run_id"`
	ActionID string `json:"action_id"`
}

func (a *agent) resumeLoop(ctx context.Context, c *host.Call, in pausedAction) (any, error) {
	return a.loop.resume(ctx, in.RunID, in.ActionID, func(owner, _ string) error {
		if owner != c.Principal {
			return errNotPending
		}
		return nil
	})
}
