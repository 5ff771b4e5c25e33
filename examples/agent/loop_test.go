package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func expect(t *testing.T, shown trace, want ...string) {
	t.Helper()
	if got := statuses(shown); !slices.Equal(got, want) {
		t.Fatalf("the steps and the run are %v, not %v: %s", got, want, text(shown))
	}
}

func TestTheBundledPlannerSummarizesOnceAndThenNeedsAReviewer(t *testing.T) {
	r := newRig(t, newAgent(keywordChooser{}, summarize), "[principals.other]\n")
	path := filepath.Join(r.root, summaryPath)
	const want = "# Title\n\nFirst " + marker + " paragraph.\n"
	expect(t, r.run("Summarize the changelog", 5), finished, blocked)

	first := r.run("总结 ReadMe", 5)
	expect(t, first, success, success, finished, completed)
	if got := string(value(os.ReadFile(path))); got != want {
		t.Errorf("the summary is %q", got)
	}
	read, write := first.Steps[0], first.Steps[1]
	if read.ToolResult.Output != redacted || read.Observation.Output != redacted || write.Proposal.Arguments["content"] != redacted ||
		write.Step != 2 || write.PolicyResult.Status != "pass" || write.PolicyResult.NormalizedPath != summaryPath || write.Permit.ApprovalSource != "policy" {
		t.Errorf("the trace is %s", text(first))
	}

	value(0, os.WriteFile(path, []byte("edited"), 0o600))
	paused := r.run("SUMMARY of the readme", 5)
	expect(t, paused, success, approvalRequired, approvalRequired)
	if _, err := r.resume(paused); err == nil || !strings.Contains(err.Error(), "not approved") || string(value(os.ReadFile(path))) != "edited" {
		t.Fatalf("the agent's own approval gave %v", err)
	}
	if request := value(r.owner.Request(t.Context(), paused.PendingDecision.ID)); !strings.Contains(string(request.Arguments), marker) {
		t.Errorf("the reviewer sees %s", request.Arguments)
	}
	value(r.owner.Approve(t.Context(), paused.PendingDecision.ID, ""))

	_, wrongRun := r.resume(trace{RunID: first.RunID, PendingAction: paused.PendingAction})
	_, wrongAction := r.resume(trace{RunID: paused.RunID, PendingAction: paused.Steps[0].Proposal})
	_, wrongPrincipal := connect(t, r.gateway.As("other").Serve).resume(paused)
	for _, err := range []error{wrongRun, wrongAction, wrongPrincipal} {
		if err == nil || err.Error() != errNotPending.Error() {
			t.Errorf("a wrong pair gave %v", err)
		}
	}

	var racing sync.WaitGroup
	var winners atomic.Int32
	var resumed trace
	for range 4 {
		racing.Go(func() {
			if shown, err := r.resume(paused); err == nil && winners.Add(1) == 1 {
				resumed = shown
			}
		})
	}
	racing.Wait()
	expect(t, resumed, success, success, finished, completed)
	if step := resumed.Steps[1]; winners.Load() != 1 || resumed.RunID != paused.RunID || resumed.PendingAction != nil ||
		step.PolicyResult.Status != "review" || step.Permit.ApprovalSource != "caller" || string(value(os.ReadFile(path))) != want {
		t.Errorf("%d resumes went on, to %s", winners.Load(), text(resumed))
	}

	rejected := r.run("summarize the readme", 5)
	value(r.owner.Reject(t.Context(), rejected.PendingDecision.ID, "enough"))
	rejected = value(r.resume(rejected))
	expect(t, rejected, success, blocked, finished, blocked)
	if all := text([]trace{first, paused, resumed, rejected}); strings.Contains(all, marker) || !strings.Contains(rejected.FinalOutput, "enough") {
		t.Errorf("the traces are %s", all)
	}
}

func TestARunActsAsWhoeverStartedIt(t *testing.T) {
	r := newRig(t, newAgent(keywordChooser{}, summarize), "[principals.other]\n")
	const task = "summarize the readme"
	write := r.run(task, 5).Steps[1]
	var logged host.Event
	for event, err := range r.owner.Events(t.Context()) {
		if value(0, err); event.Type == "decision" && event.Tool == "write_file" {
			logged = event
		}
	}
	p := write.Permit
	if logged.Principal != "local" || p.PermitID != logged.Call || p.ProposalDigest != logged.Digest || write.Decision.ProposalDigest != logged.Digest ||
		p.ActionID != write.Proposal.ActionID || p.ExpiresAt.Sub(p.IssuedAt) != time.Minute || p.IssuedAt.Before(write.Proposal.CreatedAt) {
		t.Errorf("the log has %s of the step %s", text(logged), text(write))
	}

	other := connect(t, r.gateway.As("other").Serve)
	mine, theirs := r.run(task, 5), other.run(task, 5)
	value(r.owner.Approve(t.Context(), mine.PendingDecision.ID, ""))
	if shown, err := other.resume(theirs); err == nil {
		t.Errorf("another principal's approval gave %s", text(shown))
	}
	if _, err := try[any](r.client, "tollgate_resume", fields{"id": mine.PendingDecision.ID}); err == nil || !strings.Contains(err.Error(), "Unknown tool") {
		t.Errorf("a resume around the loop gave %v", err)
	}
	expect(t, value(r.resume(mine)), success, success, finished, completed)
}

func TestASummaryIsTheTitleAndAtMost400Characters(t *testing.T) {
	for readme, want := range map[string]string{
		"\ufeff## 标题\n" + strings.Repeat("字", 401): "# 标题\n\n" + strings.Repeat("字", 400) + "\n",
		"only\ntext\n# Later":                      "# README\n\nonly text\n",
	} {
		if got := summary(readme); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLoopKeepsItsBudgetAndFailsOnABadPlan(t *testing.T) {
	r := newRig(t, newAgent(keywordChooser{}, nil), "")
	list, write := action("list_files", nil), action("write_file", fields{"path": "late", "content": ""})

	shown, _ := r.act(1, list)
	expect(t, shown, success, finished, completed)
	shown, _ = r.act(1, list, write)
	expect(t, shown, success, blocked, blocked)
	if _, err := os.Stat(filepath.Join(r.root, "late")); err == nil || shown.StopReason != "max_steps reached" || shown.Steps[1].Proposal.Tool != "write_file" {
		t.Errorf("past the budget: %s", text(shown))
	}
	r.act(1, slices.Repeat([]proposal{list}, 9)...)
	if shown = value(try[trace](r.client, "controlled_agent_run", fields{"task": "t"})); len(shown.Steps) != 6 {
		t.Errorf("the default budget gave %d steps", len(shown.Steps))
	}

	list.ActionID = "same"
	shown, _ = r.act(5, list, list)
	expect(t, shown, success, toolError, failed)
	for _, description := range []string{" ", strings.Repeat("x", 501)} {
		shown, _ = r.act(5, proposal{Tool: "list_files", Description: description})
		expect(t, shown, toolError, failed)
	}
	r.agent.loop.plan = func(context.Context, string, []observation) (move, error) { return move{}, errors.New("no idea") }
	expect(t, r.run("t", 5), toolError, failed)

	for _, bad := range []fields{
		{}, {"task": " "}, {"task": "\u3000"}, {"task": strings.Repeat("x", 4001)},
		{"task": "t", "max_steps": 0}, {"task": "t", "max_steps": 21}, {"task": "t", "extra": 1},
	} {
		if shown, err := try[trace](r.client, "controlled_agent_run", bad); err == nil {
			t.Errorf("%.80s started %s", text(bad), text(shown))
		}
	}
}

func TestDenialsAndToolErrorsGoBackToThePlanner(t *testing.T) {
	r := newRig(t, newAgent(keywordChooser{}, nil), "")
	outside := project(t)
	value(0, os.Symlink(outside, filepath.Join(r.root, "link")))
	value(0, os.Mkdir(filepath.Join(r.root, "folder"), 0o700))
	denied := []proposal{
		action("delete_file", fields{"path": "README.md"}), action("approve_action", fields{"run_id": "r", "action_id": "a"}),
		action("run_safe_command", fields{"command": "ls"}), action("write_file", fields{"path": "folder", "content": ""}),
		action("read_file", nil), action("read_file", fields{"path": 1}), action("read_file", fields{"path": "README.md", "more": ""}),
	}
	for _, path := range []string{" ", "a\x00", filepath.Join(outside, "README.md"), `C:\a`, `\a`, "folder/../README.md", `folder\..\README.md`, "link/README.md"} {
		denied = append(denied, action("read_file", fields{"path": path}))
	}
	shown, seen := r.act(20, denied...)
	expect(t, shown, append(slices.Repeat([]string{blocked}, len(denied)), finished, completed)...)
	for i, step := range shown.Steps[:len(denied)] {
		if step.PolicyResult.Status != "deny" || step.Permit != nil || step.ToolResult != nil || seen[i].Status != blocked || seen[i].Error == "" {
			t.Errorf("step %s", text(step))
		}
	}

	shown, seen = r.act(20, action("read_file", fields{"path": "missing"}), action("list_files", fields{"path": "README.md"}),
		action("write_file", fields{"path": "a/b/new", "content": "four"}), action("list_files", nil), action("read_file", fields{"path": "a/b/new"}))
	expect(t, shown, toolError, toolError, success, success, success, finished, completed)
	if written, listed := shown.Steps[2].ToolResult, shown.Steps[3].ToolResult; written.Metadata["bytes"] != 4.0 || written.Metadata["path"] != "a/b/new" ||
		strings.TrimSpace(listed.Output) != "README.md\na\nfolder\nlink" || listed.Metadata["count"] != 4.0 || seen[4].Output != "four" {
		t.Errorf("the planner saw %v in %s", seen, text(shown))
	}
	if _, err := try[any](r.client, "read_file", fields{"path": "README.md"}); err == nil || !strings.Contains(err.Error(), "Unknown tool") {
		t.Errorf("a client's own read gave %v", err)
	}

	t.Run("a command that fails is a tool error", func(t *testing.T) {
		testenv.Need(t, "python3")
		shown, _ := r.act(5, action("run_safe_command", fields{"command": "python-version"}), action("run_safe_command", fields{"command": "git-status"}))
		expect(t, shown, success, toolError, finished, completed)
		if result := shown.Steps[0].ToolResult; !strings.HasPrefix(result.Output, "Python ") || result.Metadata["exit_code"] != 0.0 {
			t.Errorf("the result is %s", text(result))
		}
	})
}

func TestTheShowcaseObservesWhatItPromises(t *testing.T) {
	var out strings.Builder
	value(0, showcase(t.Context(), &out))
	const want = `ACTION POLICY PROVIDER CALLS PERMIT RAN STEP OBSERVED
		read README.md                 pass    1  true   1  success            output equals the file: true
		overwrite output/existing.txt  review  0  false  0  approval_required  the file holds "the old text"
		  once approved                review  0  true   1  success            the file holds "the new text"; same run: true
		read ../secret.txt             deny    0  false  0  blocked            output: ""`
	if !slices.Equal(strings.Fields(out.String()), strings.Fields(want)) {
		t.Error(out.String())
	}
}
