package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/host"
)

// send makes a scenario's call as the agent, and tells what came of it.
func (l *lab) send(ctx context.Context, out io.Writer, s scenario) (host.Result, error) {
	listed := strings.ReplaceAll(s.Tool, ".", "_") // as tollgate lists it, since some clients refuse dots
	fmt.Fprintf(out, "agent     calls %s on %s\n", listed, s.Arguments["resource"])
	return l.tell(out)(l.As(agent).Call(ctx, listed, s.Arguments))
}

func (l *lab) resume(ctx context.Context, out io.Writer, id string) error {
	fmt.Fprintln(out, "agent     resumes request", id)
	_, err := l.tell(out)(l.As(agent).Resume(ctx, id))
	return err
}

// tell prints an answer, and whether a tool ran for it by the tools' own count.
func (l *lab) tell(out io.Writer) func(host.Result, error) (host.Result, error) {
	return func(r host.Result, err error) (host.Result, error) {
		switch {
		case errors.Is(err, host.ErrUnknownTool):
			fmt.Fprintln(out, "tollgate  deny:", err)
		case err != nil:
			return r, err
		default:
			fmt.Fprintf(out, "tollgate  %s: %s\n", r.Verdict, r.Text())
		}
		fmt.Fprintln(out, "tools     runs so far:", l.runs.Load())
		return r, nil
	}
}

// approved sends a read of a repository that nobody has asked for before, and approves it as the lead.
func (l *lab) approved(ctx context.Context, out io.Writer, resource string) (scenario, host.Request, error) {
	s := l.scenarios[1]
	s.Arguments = maps.Clone(s.Arguments)
	s.Arguments["resource"], s.Arguments["context"] = resource, "Drill "+rand.Text()
	pending, err := l.send(ctx, out, s)
	reviewer, unknown := l.reviewer(ctx, lead)
	if err := errors.Join(err, unknown); err != nil {
		return s, host.Request{}, err
	}
	fmt.Fprintln(out, "lead      approves request", pending.ID)
	request, err := reviewer.Approve(ctx, pending.ID, "Approved by the lab, for a drill")
	return s, request, err
}

// replay presents an approval that has been used: by its id, and then by repeating the call.
func (l *lab) replay(ctx context.Context, out io.Writer) error {
	s, request, err := l.approved(ctx, out, "repo://lab/replay-drill")
	if err != nil {
		return err
	}
	if err := errors.Join(l.resume(ctx, out, request.ID), l.resume(ctx, out, request.ID)); err != nil {
		return err
	}
	_, err = l.send(ctx, out, s)
	return err
}

// expiry presents an approval too late.
func (l *lab) expiry(ctx context.Context, out io.Writer) error {
	_, request, err := l.approved(ctx, out, "repo://lab/expiry-drill")
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "agent     waits for", time.Until(request.Expires).Round(time.Second))
	time.Sleep(time.Until(request.Expires))
	return l.resume(ctx, out, request.ID)
}

// tamper plays someone who can write to this lab's database but has no key, and blames the agent's first call on another.
func (l *lab) tamper(ctx context.Context, out io.Writer) error {
	from, to := `"principal":"agent"`, `"principal":"other"`
	if l.tampered {
		from, to = to, from
	} else if _, err := l.send(ctx, out, l.scenarios[0]); err != nil { // so that there is one
		return err
	}
	db, err := sqlite3.Open(filepath.Join(l.dir, "state", "tollgate.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Exec(fmt.Sprintf(`PRAGMA busy_timeout = 5000; UPDATE events SET body = CAST(replace(CAST(body AS TEXT), '%s', '%s') AS BLOB)
		WHERE seq = (SELECT min(seq) FROM events WHERE instr(CAST(body AS TEXT), '%[1]s'))`, from, to))
	reviewer, unknown := l.reviewer(ctx, lead)
	if err := errors.Join(err, unknown); err != nil {
		return err
	}
	l.tampered = !l.tampered
	fmt.Fprintf(out, "intruder  changes %s to %s in one event\n", from, to)
	report, err := reviewer.Verify(ctx)
	if err == nil && report.Valid {
		fmt.Fprintf(out, "tollgate  the log is intact, with %d events\n", report.Events)
	} else if err == nil {
		fmt.Fprintf(out, "tollgate  the log fails at event %d (%s): %s\n", report.Fault.Seq, report.Fault.Kind, report.Fault.Reason)
	}
	return err
}
