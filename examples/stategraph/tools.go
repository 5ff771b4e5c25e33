package main

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host"
)

const (
	text     = `{"type": "string", "pattern": "\\S", "maxLength": 4000}`
	handle   = `{"type": "integer", "minimum": 1}`
	planName = `{"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$", "maxLength": 128}`
	anyRef   = `{"type": "string", "description": "main, which is the default, or a commit_id"}`
	pathText = `{"type": "string", "maxLength": 4000, "description": "Keys and list positions, such as /apps/web/ports/0"}`
	anyValue = `{"description": "Any JSON value"}`
	why      = " intent_category intent_description reasoning? confidence? attached_fields?"
)

// members has the schema of each argument, which means the same in every tool. One that is not here is text.
var members = map[string]string{
	"ref": anyRef, "from": anyRef, "path": pathText, "value": anyValue, "name": planName, "plan": planName, "handle_id": handle,
	"limit":           `{"type": "integer", "minimum": 1, "maximum": 1000, "default": 10}`,
	"confidence":      `{"type": "number", "minimum": 0, "maximum": 1}`,
	"attached_fields": `{"type": "object", "additionalProperties": {"type": "string", "maxLength": 4000}, "maxProperties": 64, "description": "What policies ask for, such as a backup"}`,
	"handle_ids":      `{"type": "array", "items": ` + handle + `, "minItems": 1, "maxItems": 20}`,
	"alternatives":    `{"type": "array", "items": ` + handle + `, "maxItems": 100, "description": "The other speculations that were considered"}`,
	"blocked_by":      `{"type": "array", "items": ` + text + `, "maxItems": 100, "description": "The ids of tasks that must be done first"}`,
	"priority":        `{"enum": ["low", "medium", "high", "critical"], "default": "medium"}`,
	"proof_kind":      `{"enum": ["commit", "file", "test", "text"]}`,
	"operations": `{"type": "array", "minItems": 1, "maxItems": 10000, "items": {"type": "object", "required": ["op", "path"], "additionalProperties": false,
		"properties": {"op": {"enum": ["set", "delete"]}, "path": ` + pathText + `, "value": ` + anyValue + `}}}`,
}

// tool takes the names of the arguments, with ? after each that may be left out.
func tool(name, arguments string, hints host.Annotations, run host.Handler, description string) host.Tool {
	properties, required := map[string]document{}, []string{}
	for argument := range strings.FieldsSeq(arguments) {
		argument, optional := strings.CutSuffix(argument, "?")
		if !optional {
			required = append(required, argument)
		}
		if properties[argument] = document(members[argument]); members[argument] == "" {
			properties[argument] = document(text)
		} else if argument == "ref" && !hints.ReadOnly {
			properties[argument] = document(`{"enum": ["main"]}`)
		}
	}
	return host.Tool{
		Name: name, Description: description, Annotations: hints, Run: run,
		InputSchema: fmt.Sprintf(`{"type": "object", "properties": %s, "required": %s, "additionalProperties": false}`, encode(properties), encode(required)),
	}
}

func (g graph) tools() []host.Tool {
	reads, adds, overwrites := host.Annotations{ReadOnly: true, Idempotent: true}, host.Annotations{}, host.Annotations{Destructive: true}
	gated := inTurn(g, (*txn).change)
	return []host.Tool{
		tool("get", "ref? path", reads, inTurn(g, (*txn).get), "Read the value at a path. The path / is the whole state."),
		tool("set", "ref? path value"+why, overwrites, gated, "Commit a value at a path, if the policies allow that change."),
		tool("delete", "ref? path"+why, overwrites, gated, "Commit the removal of a path, if the policies allow that change."),
		tool("log", "ref? limit?", reads, inTurn(g, (*txn).log), "List commits, newest first."),

		tool("speculate", "from? label?", adds, inTurn(g, (*txn).speculate), "Open a copy of the state, on which to try changes."),
		tool("spec_modify", "handle_id operations", adds, inTurn(g, (*txn).modify), "Set and delete values in a speculation. Main is not changed."),
		tool("compare", "handle_ids", reads, g.compare, "Show each speculation's diff against its base, and the tokens that policies trigger on."),
		tool("preview", "handle_id? path? value?", reads, inTurn(g, (*txn).preview),
			"Show the diff on main of promoting handle_id, of setting path to value, or with only a path, of deleting it."),
		tool("commit_spec", "handle_id"+why+" alternatives?", overwrites, gated, "Promote a speculation to main and end it, if the policies allow that change. If not, it stays open."),
		tool("discard", "handle_id", overwrites, inTurn(g, (*txn).discard), "End a speculation without promoting it."),

		tool("create_plan", "name description?", adds, inTurn(g, (*txn).createPlan), "Create a plan under /plans."),
		tool("add_task", "plan title priority? blocked_by? assigned_to?", adds, inTurn(g, (*txn).addTask), "Add a pending task to a plan."),
		tool("list_tasks", "plan", reads, inTurn(g, (*txn).listTasks), "List a plan's tasks."),
		tool("next_task", "plan agent?", reads, inTurn(g, (*txn).nextTask), "Show the most urgent task that can be started. With an agent, pass over those assigned to others."),
		tool("start_task", "plan task_id", adds, inTurn(g, move(inProgress, pending)), "Start a pending task that is not blocked."),
		tool("complete_task", "plan task_id proof_kind proof_value", adds, inTurn(g, move(done, inProgress)), "Finish a started task, with proof."),
		tool("abandon_task", "plan task_id reason", adds, inTurn(g, move(abandoned, pending, inProgress)), "Give up a task for good."),
	}
}
