package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

var longLogStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func auditSection(b *bench) error {
	if b.events < 5000 {
		return errors.New("--events must be at least 5000")
	}
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	long, err := b.newGuardedSite(echo, "")
	if err != nil {
		return err
	}
	if err := errors.Join(long.session(func(*client) error { return nil }), long.fillLog(b.events)); err != nil {
		return err
	}
	indexing, err := long.observe(fmt.Sprintf("\n%d\n", b.events), "audit", "checkpoint")
	if err != nil {
		return err
	}
	return b.measureParts(
		part{"verify", func(*bench, string) ([]goal, error) { return long.measureVerify(indexing) }},
		part{"read", func(*bench, string) ([]goal, error) { return long.measureReads() }},
		part{"call", func(*bench, string) ([]goal, error) { return long.measureCallsBeside(echo) }})
}

// fillLog appends events until the log has size of them. The calls are numbered, and call 100 is approved.
func (s *site) fillLog(size int64) error {
	key, err := keys.Load(filepath.Join(s.home, "state", "key"))
	if err != nil {
		return err
	}
	db, err := store.Open(filepath.Join(s.home, "state", "tollgate.db"))
	if err != nil {
		return err
	}
	w, n := audit.NewWriter(key), 0
	for err == nil && w.Head().Seq < size {
		err = db.Write(func(tx store.Tx) error {
			err := w.Begin(tx)
			for range 2000 {
				for _, e := range eventsOfCall(n) {
					if e.Time = longLogStart.Add(time.Duration(w.Head().Seq) * time.Millisecond); err == nil && w.Head().Seq < size {
						err = w.Append(&e)
					}
				}
				n++
			}
			return errors.Join(err, w.End(tx))
		})
	}
	return errors.Join(err, db.Close())
}

func callID(n int) string { return fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15) }

func eventsOfCall(n int) []audit.Event {
	id := callID(n)
	decision := audit.Event{
		Type: audit.Decision, Call: id, Principal: fmt.Sprint("agent", n%8), Kind: "tool", Server: "files", Tool: fmt.Sprint("tool", n%64),
		Verdict: "allow", Rule: "work inside the project", Code: call.CodePolicy, Digest: strings.Repeat(id, 4), RuleSet: strings.Repeat("5e", 32),
	}
	outcome := audit.Event{Type: audit.Outcome, Call: id, Outcome: call.Executed}
	if n != 100 {
		return []audit.Event{decision, outcome}
	}
	decision.Request, outcome.Request, decision.Tool = "r100", "r100", "tool1" // which this principal calls at no other time
	held := decision
	held.Verdict, held.Tool = "review", "tool36"
	return []audit.Event{held, {Type: audit.Approval, Request: "r100", Reviewer: "ana"}, decision, outcome}
}

// An observation is one run of a command.
type observation struct {
	took, cpu time.Duration
	megabytes float64
	out       []byte
}

// observe fails unless the command prints want.
func (s *site) observe(want string, args ...string) (o observation, err error) {
	var out bytes.Buffer
	cmd, start := s.command(args...), time.Now()
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	if err := cmd.Start(); err != nil {
		return o, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(10 * time.Millisecond):
			if peak := peakMegabytes(cmd.Process.Pid); peak > o.megabytes {
				o.megabytes = peak
			}
		}
	}
	o.took, o.cpu, o.out = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), out.Bytes()
	if err == nil && !bytes.Contains(o.out, []byte(want)) {
		err = fmt.Errorf("%s printed %.300q, without %q", args, o.out, want)
	}
	return o, err
}

func (s *site) measureVerify(indexing observation) ([]goal, error) {
	verifying, err := s.observe(fmt.Sprintf(`"valid":true,"events":%d,`, s.events), "audit", "verify", "--json")
	runs, millions := map[string]observation{"index": indexing, "verify": verifying}, float64(s.events)/1e6
	printTable("verify", []string{"index", "verify"},
		column{"s", func(row string) float64 { return runs[row].took.Seconds() }},
		column{"CPU, s", func(row string) float64 { return runs[row].cpu.Seconds() }},
		column{"Peak memory, MB", func(row string) float64 { return runs[row].megabytes }})
	return []goal{
		atMost("Verification, s for each million events", verifying.took.Seconds()/millions, 10),
		atMost("Its peak memory, MB", verifying.megabytes, 200),
	}, err
}

func (s *site) measureReads() (goals []goal, err error) {
	second := func(n time.Duration) string { return longLogStart.Add(n * time.Second).Format(time.RFC3339) }
	page := func(filter ...string) []string {
		return append([]string{"audit", "log", "--json", "--last", "50"}, filter...)
	}
	var rows []string
	var trials []trial
	last := map[string]observation{}
	for _, read := range []struct {
		name  string
		args  []string
		lines int
		want  string
	}{
		{"common", page("--principal", "agent3"), 50, "agent3"},
		{"rare", page("--reviewer", "ana"), 1, "r100"},
		{"rare pair", page("--principal", "agent4", "--tool", "tool1"), 1, "r100"},
		{"five fields", page("--principal", "agent4", "--tool", "tool1", "--server", "files", "--verdict", "allow", "--type", "decision"), 1, "r100"},
		{"none", page("--verdict", "deny"), 0, ""},
		{"call", page("--call", callID(7)), 2, "executed"},
		{"time", page("--since", second(1), "--until", second(2)), 50, `"seq":2000,`},
		{"text", page("--text", `"ana"`), 1, "r100"},
		{"receipt", []string{"audit", "receipt", callID(100)}, 0, "signature"},
	} {
		rows = append(rows, read.name)
		trials = append(trials, trial{key{read.name, "read"}, func(length time.Duration) (sample, error) {
			return repeat(length, func() (time.Duration, error) {
				o, err := s.observe(read.want, read.args...)
				if n := bytes.Count(o.out, []byte("\n")); err == nil && n != read.lines && read.name != "receipt" {
					err = fmt.Errorf("%s printed %d events, not %d", read.args, n, read.lines)
				}
				last[read.name] = o
				return o.took, err
			})
		}})
	}
	r, err := s.interleave(trials)
	if err != nil {
		return nil, err
	}
	p50 := r.milliseconds("p50, ms", "read", 0.5)
	rows = slices.DeleteFunc(rows, func(row string) bool { return !s.wants(row) })
	printTable("read", rows, p50, column{"CPU of the last, ms", func(row string) float64 { return micros(last[row].cpu) / 1000 }})
	for _, row := range rows {
		goals = append(goals, atMost("Reading, "+row+", ms", p50.figure(row), 100))
	}
	if receipt, measured := last["receipt"]; measured {
		err = s.checkReceipt(receipt.out)
	}
	return goals, err
}

func (s *site) checkReceipt(receipt []byte) error {
	printed, err := s.observe("", "audit", "key")
	if err != nil {
		return err
	}
	trusted, err := audit.ParsePublicKeys(string(printed.out))
	if err != nil {
		return err
	}
	proof, err := audit.CheckBundle(bytes.NewReader(receipt), trusted, nil)
	if err == nil && (len(proof.Call.Approvals) != 1 || proof.Call.Outcome == nil) {
		err = fmt.Errorf("the receipt shows only %+v", proof.Call)
	}
	return err
}

func (s *site) measureCallsBeside(echo string) (_ []goal, err error) {
	empty, err := s.newGuardedSite(echo, "")
	if err != nil {
		return nil, err
	}
	rows, w := []string{"empty", "long"}, newWorkload(wire.ReadTool, project, 200)
	var trials []trial
	var last *client
	for i, at := range []*site{empty, s} {
		c, dialErr := at.dial(at.serve())
		if dialErr != nil {
			return nil, dialErr
		}
		defer func() {
			closeErr := c.close()
			_, verifyErr := at.observe(`"valid":true`, "audit", "verify", "--json")
			err = errors.Join(err, closeErr, verifyErr)
		}()
		last, trials = c, append(trials, trial{key{rows[i], "call"}, func(length time.Duration) (sample, error) { return c.load(w, 1, length) }})
	}
	r, err := s.interleave(trials)
	return []goal{
		atMost("p50 of a call, on the long log ÷ on an empty one", r.printLatencies("call", rows), sameSpeed),
		atMost("Peak memory of the gateway on the long log, MB", peakMegabytes(last.cmd.Process.Pid), 200),
	}, err
}
