package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const waitingCount = 1000

// A desk is a gateway whose writes wait for a reviewer.
type desk struct {
	*client
	name    string
	site    *site
	writes  *workload
	waiting int
}

func reviewSection(b *bench) (err error) {
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	desks := []*desk{{name: "none-waiting"}, {name: "1000-waiting", waiting: waitingCount}}
	var rows []string
	var reads, approvals []trial
	w := newWorkload(wire.ReadTool, project, 200)
	for _, d := range desks {
		if err := d.open(b, echo); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		defer func() { err = errors.Join(err, d.leave()) }()
		rows = append(rows, d.name)
		reads = append(reads, trial{key{d.name, "allowed"}, func(length time.Duration) (sample, error) { return d.load(w, 1, length) }})
		approvals = append(approvals, trial{key{d.name, "approval"}, func(length time.Duration) (sample, error) { return repeat(2*length, d.approve) }})
	}
	quiet := 5 * time.Duration(b.rounds) * b.slice
	return b.measureParts(
		part{"allowed", func(b *bench, _ string) ([]goal, error) {
			r, err := b.interleave(reads)
			return []goal{atMost("p50 of an allowed call, with 1,000 waiting ÷ with none", r.printLatencies("allowed", rows), sameSpeed)}, err
		}},
		part{"approval", func(b *bench, _ string) (goals []goal, err error) {
			r, err := b.interleave(append(approvals, bareStarts("approval")))
			slowest := r.milliseconds("Slowest, ms", "approval", 1)
			printTable("approval", rows, r.milliseconds("p50, ms", "approval", 0.5), slowest)
			for _, row := range rows {
				goals = append(goals, atMost("The slowest answer after an approval, "+row+", ms", slowest.figure(row), 100).beside(bareStart, slowest.figure(bareStart)))
			}
			return goals, err
		}},
		part{"idle", func(*bench, string) ([]goal, error) {
			shares := idleShares(desks, quiet)
			printTable("idle", rows, column{"% of a core", func(row string) float64 { return shares[row] }})
			return []goal{atMost("Idle with 1,000 waiting, % of a core", shares[rows[1]], 1)}, nil
		}})
}

// idleShares takes one long look, since the median of short ones would miss work that is done seldom.
func idleShares(desks []*desk, length time.Duration) map[string]float64 {
	before, shares, start := map[string]time.Duration{}, map[string]float64{}, time.Now()
	for _, d := range desks {
		before[d.name] = cpuTime(d.cmd.Process.Pid)
	}
	time.Sleep(length)
	for _, d := range desks {
		shares[d.name] = math.NaN()
		if used := cpuTime(d.cmd.Process.Pid); used > 0 {
			shares[d.name] = 100 * (used - before[d.name]).Seconds() / time.Since(start).Seconds()
		}
	}
	return shares
}

func (d *desk) open(b *bench, echo string) (err error) {
	token, sum := newToken()
	if d.site, err = b.newGuardedSite(echo, fmt.Sprintf(writesWait+reviewerTable, "1h", sum)); err != nil {
		return err
	}
	if d.client, err = b.dial(d.site.serve()); err != nil {
		return err
	}
	d.site.reviewerToken, d.writes = token, newWorkload(wire.WriteTool, project, 200)
	for range d.waiting {
		d.queue(d.writes)
	}
	if _, err := d.await(d.waiting); err != nil {
		return errors.Join(err, d.close())
	}
	d.held += d.waiting
	return nil
}

// A pendingRequest is part of what tollgate pending prints.
type pendingRequest struct {
	ID        string
	Arguments struct{ Text string }
}

// await sends the calls that are queued, and returns the requests once just that many are pending.
func (d *desk) await(count int) (requests []pendingRequest, err error) {
	if err := d.out.Flush(); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < patience; {
		out, err := d.site.command("pending", "--json").Output()
		if err := errors.Join(err, json.Unmarshal(out, &requests)); err != nil {
			return nil, fmt.Errorf("pending: %w", err)
		}
		if len(requests) == count {
			return requests, nil
		}
	}
	return nil, fmt.Errorf("%d calls are pending, not %d", len(requests), count)
}

// approve makes one more call wait, and times its approval.
func (d *desk) approve() (time.Duration, error) {
	d.allow(0)
	id := d.queue(d.writes)
	requests, err := d.await(d.waiting + 1)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(requests, func(r pendingRequest) bool { return strings.HasSuffix(r.Arguments.Text, fmt.Sprint(wire.End, id)) })
	if i < 0 {
		return 0, fmt.Errorf("no pending request has the text of call %d", id)
	}
	time.Sleep(rand.N(100 * time.Millisecond)) // so as not to keep step with the gateway's polling
	cmd, start := d.site.command("approve", requests[i].ID), time.Now()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	a, err := d.receive()
	if err := errors.Join(err, cmd.Wait()); err != nil {
		return 0, err
	}
	if a.id != id {
		return 0, errUnasked(a)
	}
	d.held++
	d.echoed++
	return a.arrived.Sub(start), d.writes.check(a)
}

// leave fails unless the calls still wait, and none of them has been answered or run.
func (d *desk) leave() error {
	d.allow(0)
	_, answered := d.ask("ping", `{}`)
	_, err := d.await(d.waiting)
	go func() { _, _ = io.Copy(io.Discard, d.in) }() // the gateway answers them as it leaves
	if err := errors.Join(answered, err, d.close()); err != nil {
		return err
	}
	return d.site.checkAudit(d.tally)
}
