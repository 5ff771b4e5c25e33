package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// The states of a task. The last two are final.
const pending, inProgress, done, abandoned = "pending", "in_progress", "done", "abandoned"

var priorities = []string{"low", "medium", "high", "critical"}

// A plan is kept at /plans/NAME. The plan tools only add to it and change states, which no token is about.
type plan struct {
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Tasks       map[string]*task `json:"tasks"`
}

type task struct {
	ID         string   `json:"id"`
	Title      string   `json:"title"`
	Status     string   `json:"status"`
	Priority   string   `json:"priority"`
	BlockedBy  []string `json:"blocked_by,omitzero"`
	AssignedTo string   `json:"assigned_to,omitzero"`
	ProofKind  string   `json:"proof_kind,omitzero"`
	ProofValue string   `json:"proof_value,omitzero"`
	Reason     string   `json:"reason,omitzero"`
}

type planning struct {
	Plan        string `json:"plan"`
	Name        string `json:"name"`
	Description string `json:"description"`
	TaskID      string `json:"task_id"`
	Agent       string `json:"agent"`
	task
}

// keepsPlans leaves /plans to the plan tools, so that no write skips a task's states. A plan may be removed whole.
func keepsPlans(changes diff) error {
	for _, o := range changes {
		if p := split(o.Path); p[0] == "plans" && (o.Op != remove || len(p) > 2) {
			return fmt.Errorf("%s is for the plan tools: use those, or delete a whole plan", o.Path)
		}
	}
	return nil
}

func (t *txn) plan(name string) (p plan, err error) {
	value, err := lookup(decode(t.head), path{"plans", name})
	if err != nil {
		return p, fmt.Errorf("there is no plan %q: create it, or get /plans to see those that there are", name)
	}
	return p, json.Unmarshal(encode(value), &p)
}

func (t *txn) save(p plan, description string) error {
	tree, err := edit(decode(t.head), path{"plans", p.Name}, replace, decode(encode(p)))
	if err == nil {
		_, err = t.commit(tree, between(decode(t.head), tree), intent{Category: "plan", Description: description})
	}
	return err
}

func (p plan) task(id string) (*task, error) {
	if p.Tasks[id] == nil {
		return nil, fmt.Errorf("plan %q has no task %q: list its tasks for their ids", p.Name, id)
	}
	return p.Tasks[id], nil
}

// inOrder puts t-999 before t-1000.
func (p plan) inOrder() []*task {
	return slices.SortedFunc(maps.Values(p.Tasks), func(a, b *task) int { return cmp.Or(len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID)) })
}

func (p plan) blockers(k *task) []string {
	return slices.DeleteFunc(slices.Clone(k.BlockedBy), func(id string) bool { return p.Tasks[id].Status == done })
}

func (t *txn) createPlan(in planning) (any, error) {
	if _, err := t.plan(in.Name); err == nil {
		return nil, fmt.Errorf("there is already a plan %q: choose another name", in.Name)
	}
	p := plan{in.Name, in.Description, map[string]*task{}}
	return p, t.save(p, "Create plan "+p.Name)
}

func (t *txn) addTask(in planning) (any, error) {
	p, err := t.plan(in.Plan)
	if err != nil {
		return nil, err
	}
	for _, id := range in.BlockedBy {
		if _, err := p.task(id); err != nil {
			return nil, err
		}
	}
	k := &task{
		ID: fmt.Sprintf("t-%03d", len(p.Tasks)+1), Title: in.Title, Status: pending,
		Priority: cmp.Or(in.Priority, "medium"), BlockedBy: in.BlockedBy, AssignedTo: in.AssignedTo,
	}
	p.Tasks[k.ID] = k
	return k, t.save(p, fmt.Sprintf("Add %s to %s", k.ID, p.Name))
}

func (t *txn) listTasks(in planning) (any, error) {
	p, err := t.plan(in.Plan)
	return object{"tasks": p.inOrder()}, err
}

func (t *txn) nextTask(in planning) (any, error) {
	p, err := t.plan(in.Plan)
	var next *task
	for _, k := range p.inOrder() {
		free := k.Status == pending && len(p.blockers(k)) == 0 && (in.Agent == "" || k.AssignedTo == "" || k.AssignedTo == in.Agent)
		if free && (next == nil || slices.Index(priorities, k.Priority) > slices.Index(priorities, next.Priority)) {
			next = k
		}
	}
	return object{"task": next}, err
}

// move returns the tool that takes a task to a state from one of some others.
func move(to string, from ...string) func(*txn, planning) (any, error) {
	return func(t *txn, in planning) (any, error) {
		p, err := t.plan(in.Plan)
		if err != nil {
			return nil, err
		}
		k, err := p.task(in.TaskID)
		if err != nil {
			return nil, err
		} else if !slices.Contains(from, k.Status) {
			return nil, fmt.Errorf("%s is %s, and only a task that is one of %q can become %s", k.ID, k.Status, from, to)
		} else if blockers := p.blockers(k); to == inProgress && len(blockers) > 0 {
			return nil, fmt.Errorf("%s is blocked by %v: complete those first", k.ID, blockers)
		}
		k.Status, k.ProofKind, k.ProofValue, k.Reason = to, in.ProofKind, in.ProofValue, in.Reason
		return k, t.save(p, fmt.Sprintf("Mark %s of %s as %s", k.ID, p.Name, to))
	}
}
