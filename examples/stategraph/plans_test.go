package main

import (
	"maps"
	"testing"
)

func inPlan(id string, more ...object) object {
	arguments := object{"plan": "ship", "task_id": id}
	for _, m := range more {
		maps.Copy(arguments, m)
	}
	return arguments
}

var proof, reason = object{"proof_kind": "test", "proof_value": "it passes"}, object{"reason": "not needed"}

func TestTheNextTaskIsTheMostUrgentThatCanStart(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("create_plan", object{"name": "ship", "description": "Ship it"})
	c.refused("create_plan", object{"name": "ship"}, "already")
	c.expect(c.must("add_task", object{"plan": "ship", "title": "a"}), `{"id": "t-001", "title": "a", "status": "pending", "priority": "medium"}`)
	for _, task := range []object{{"priority": "low"}, {"priority": "critical", "blocked_by": []string{"t-001"}}, {"priority": "high", "assigned_to": "ana"}, {}} {
		task["plan"], task["title"] = "ship", "more"
		c.must("add_task", task)
	}
	c.refused("add_task", object{"plan": "ship", "title": "x", "blocked_by": []string{"t-009"}}, "no task")
	c.refused("add_task", object{"plan": "ship", "title": "x", "priority": "urgent"}, "priority")
	c.refused("list_tasks", object{"plan": "other"}, "no plan")
	c.refused("start_task", inPlan("t-003"), "blocked by [t-001]")
	for agent, want := range map[string]string{"ana": `"t-004"`, "bo": `"t-001"`} {
		c.expect(c.must("next_task", object{"plan": "ship", "agent": agent})["task"].(object)["id"], want)
	}
	var order, listed []any
	for range 5 {
		id := c.must("next_task", object{"plan": "ship"})["task"].(object)["id"].(string)
		c.must("start_task", inPlan(id))
		c.must("complete_task", inPlan(id, proof))
		order = append(order, id)
	}
	c.expect(order, `["t-004", "t-001", "t-003", "t-005", "t-002"]`)
	c.expect(c.must("next_task", object{"plan": "ship"}), `{"task": null}`)
	for _, task := range c.must("list_tasks", object{"plan": "ship"})["tasks"].([]any) {
		listed = append(listed, task.(object)["id"])
	}
	c.expect(listed, `["t-001", "t-002", "t-003", "t-004", "t-005"]`)
	c.expect(c.get("/plans/ship/tasks/t-001"), `{"id": "t-001", "title": "a", "status": "done", "priority": "medium", "proof_kind": "test", "proof_value": "it passes"}`)
	c.expect(len(c.commits()), "16")
}

func TestATaskMovesOnlyForward(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("create_plan", object{"name": "ship"})
	tools := map[string]object{"start_task": nil, "complete_task": proof, "abandon_task": reason}
	for _, from := range []struct {
		steps []string
		next  map[string]string
	}{
		{nil, map[string]string{"start_task": `"in_progress"`, "abandon_task": `"abandoned"`}},
		{[]string{"start_task"}, map[string]string{"complete_task": `"done"`, "abandon_task": `"abandoned"`}},
		{[]string{"start_task", "complete_task"}, nil},
		{[]string{"abandon_task"}, nil},
	} {
		for tool, more := range tools {
			id := c.must("add_task", object{"plan": "ship", "title": "a"})["id"].(string)
			for _, step := range from.steps {
				c.must(step, inPlan(id, tools[step]))
			}
			if want, allowed := from.next[tool]; allowed {
				c.expect(c.must(tool, inPlan(id, more))["status"], want)
			} else {
				c.refused(tool, inPlan(id, more), "only a task that is")
			}
		}
	}
	c.refused("complete_task", inPlan("t-001", proof, object{"proof_kind": "hunch"}), "proof_kind")
}

func TestPlansAreNoWayRoundTheGateNorWritesRoundThePlans(t *testing.T) {
	c := overHTTP(t, folder(t))
	for _, name := range []string{"../index", "/index", "a/b", ".."} {
		c.refused("create_plan", object{"name": name}, "name")
	}
	c.must("create_plan", object{"name": "ship"})
	c.must("add_task", object{"plan": "ship", "title": "a"})
	c.refused("delete", object{"path": "/plans/ship"}, "destructive")
	c.enact("removals", rule("destructive", "decision = 'allow'"))
	c.refused("set", at("/plans/ship/tasks/t-001/status", `"done"`), "for the plan tools")
	c.refused("commit_spec", of(c.speculate("/plans/ship/tasks/t-001")), "for the plan tools")
	c.must("delete", object{"path": "/plans/ship"})
	c.expect(c.get("/"), `{"plans": {}}`)
}
