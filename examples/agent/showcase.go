package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing/fstest"
	"text/tabwriter"

	"github.com/tollgate-mcp/tollgate/host"
)

const readme, before, after = "# Showcase\n", "the old text", "the new text"

// A stage is a scratch folder behind the agent's own config, with a provider that always says allow.
type stage struct {
	dir      string
	loop     *loop
	caller   *host.Caller
	reviewer *host.Reviewer
	asked    atomic.Int32
	ran      int
	lastSeen string // by the planner
	table    io.Writer
}

// showcase takes a safe, a sensitive and a forbidden action through the real gateway, and prints what was observed of each.
func showcase(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "tollgate-showcase-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, fstest.MapFS{
		"tollgate.toml":               {Data: []byte(firstConfig + secondOpinion + `api = "embedded"`)},
		"secret.txt":                  {Data: []byte("outside the sandbox")},
		"project/README.md":           {Data: []byte(readme)},
		"project/output/existing.txt": {Data: []byte(before)},
	}); err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	s, a := &stage{dir: dir, table: table}, newAgent(keywordChooser{}, nil)
	gateway, err := a.open(ctx, home(dir), filepath.Join(dir, "project"), host.Options{Providers: map[string]host.Provider{"jev": s}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()
	if s.reviewer, err = gateway.Owner(); err != nil {
		return err
	}
	s.loop, s.caller = a.loop, gateway.As("local")
	fmt.Fprintln(table, "ACTION\tPOLICY\tPROVIDER CALLS\tPERMIT\tRAN\tSTEP\tOBSERVED")
	return errors.Join(s.perform(ctx), table.Flush())
}

// Choose counts the question.
func (s *stage) Choose(context.Context, host.Question) (host.Choice, error) {
	s.asked.Add(1)
	return host.Choice{Option: "allow", Confidence: 0.9}, nil
}

func (s *stage) perform(ctx context.Context) error {
	safe := s.act(ctx, "read_file", map[string]any{"path": "README.md"})
	if err := s.row(ctx, "read README.md", safe, fmt.Sprintf("output equals the file: %t", s.lastSeen == readme)); err != nil {
		return err
	}
	held := s.act(ctx, "write_file", map[string]any{"path": "output/existing.txt", "content": after})
	if err := s.row(ctx, "overwrite output/existing.txt", held, s.existing()); err != nil {
		return err
	} else if held.PendingAction == nil {
		return errors.New("the overwrite was not held: " + held.StopReason)
	}
	if _, err := s.reviewer.Approve(ctx, held.PendingDecision.ID, "the showcase stands in for a person"); err != nil {
		return err
	}
	resumed := s.call(ctx, "approve_action", pausedAction{held.RunID, held.PendingAction.ActionID})
	if err := s.row(ctx, "  once approved", resumed, fmt.Sprintf("%s; same run: %t", s.existing(), resumed.RunID == held.RunID)); err != nil {
		return err
	}
	forbidden := s.act(ctx, "read_file", map[string]any{"path": "../secret.txt"})
	return s.row(ctx, "read ../secret.txt", forbidden, fmt.Sprintf("output: %q", s.lastSeen))
}

// act starts a run of one action.
func (s *stage) act(ctx context.Context, tool string, arguments map[string]any) trace {
	s.loop.plan = func(_ context.Context, task string, seen []observation) (move, error) {
		if len(seen) == 0 {
			return move{action: &proposal{Tool: tool, Arguments: arguments, Description: task}}, nil
		}
		s.lastSeen = seen[0].Output
		return move{}, nil
	}
	return s.call(ctx, "controlled_agent_run", assignment{"Show one action", 1})
}

// call returns the trace that one of the agent's tools gives, or an empty one that says why there is none.
func (s *stage) call(ctx context.Context, tool string, arguments any) (t trace) {
	result, err := s.caller.Call(ctx, tool, arguments)
	if err == nil {
		err = result.Decode(&t)
	}
	if err != nil {
		t.StopReason = err.Error()
	}
	return t
}

func (s *stage) existing() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "project", "output", "existing.txt"))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("the file holds %q", text)
}

// row prints a run's first step. How often the sandbox ran since the last row is counted in the audit log.
func (s *stage) row(ctx context.Context, action string, t trace, observed string) error {
	if len(t.Steps) == 0 || t.Steps[0].PolicyResult == nil {
		return errors.New(t.StopReason)
	}
	first, ran, onFiles := t.Steps[0], 0, map[string]bool{}
	for event, err := range s.reviewer.Events(ctx) {
		if err != nil {
			return err
		} else if event.Type == "decision" {
			onFiles[event.Call] = event.Server == "files"
		} else if event.Type == "outcome" && onFiles[event.Call] {
			ran++
		}
	}
	_, err := fmt.Fprintf(s.table, "%s\t%s\t%d\t%t\t%d\t%s\t%s\n",
		action, first.PolicyResult.Status, s.asked.Swap(0), first.Permit != nil, ran-s.ran, first.ExecutionStatus, observed)
	s.ran = ran
	return err
}
