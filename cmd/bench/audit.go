package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/audit"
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
	if err := errors.Join(long.session(func(*client) error { return nil }), long.fillLog(b.events, longLogStart)); err != nil {
		return err
	}
	indexing, err := observe(long.command("audit", "checkpoint"), fmt.Sprintf("\n%d\n", b.events))
	if err != nil {
		return err
	}
	return b.measureParts(
		part{"verify", func(*bench, string) ([]goal, error) { return long.measureVerify(indexing) }},
		part{"read", func(*bench, string) ([]goal, error) { return long.measureReads() }},
		part{"call", func(*bench, string) ([]goal, error) { return long.measureCallsBeside(echo) }})
}

func (s *site) measureVerify(indexing observation) ([]goal, error) {
	verifying, err := observe(s.command("audit", "verify", "--json"), fmt.Sprintf(`"valid":true,"events":%d,`, s.events))
	runs, millions := map[string]observation{"index": indexing, "verify": verifying}, float64(s.events)/1e6
	printTable("verify", []string{"index", "verify"},
		column{"s", func(row string) float64 { return runs[row].took.Seconds() }},
		column{"CPU, s", func(row string) float64 { return runs[row].cpu.Seconds() }},
		column{"Peak memory, MB", func(row string) float64 { return runs[row].megabytes }})
	hashing, hashErr := timed(func() error { return s.readStore(sha256.New()) })()
	return []goal{
		atMost("Verification, s for each million events", verifying.took.Seconds()/millions, 10).beside("one SHA-256", hashing.Seconds()/millions),
		atMost("Its peak memory, MB", verifying.megabytes, 200),
	}, errors.Join(err, hashErr)
}

// readStore copies the database's file.
func (s *site) readStore(to io.Writer) error {
	file, err := os.Open(filepath.Join(s.home, "state", "tollgate.db"))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{file}, make([]byte, 256<<10)) // the wrappers keep this buffer in use
	return err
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
		{"rare", page("--reviewer", "ana"), 1, "r10"},
		{"rare pair", page("--principal", "agent2", "--tool", "tool1"), 1, "r10"},
		{"five fields", page("--principal", "agent2", "--tool", "tool1", "--server", "files", "--verdict", "allow", "--type", "decision"), 1, "r10"},
		{"none", page("--verdict", "deny"), 0, ""},
		{"call", page("--call", callID(7)), 2, "executed"},
		{"time", page("--since", second(1), "--until", second(2)), 50, `"seq":2000,`},
		{"text", page("--text", `"ana"`), 1, "r10"},
		{"text of two bytes", page("--text", "r1"), 4, "r10"},
		{"receipt", []string{"audit", "receipt", callID(approvedCall)}, 0, "signature"},
	} {
		rows = append(rows, read.name)
		trials = append(trials, trial{key{read.name, "read"}, observed(func() (observation, error) {
			o, err := observe(s.command(read.args...), read.want)
			if n := bytes.Count(o.out, []byte("\n")); err == nil && n != read.lines && read.name != "receipt" {
				err = fmt.Errorf("%s printed %d events, not %d", read.args, n, read.lines)
			}
			last[read.name] = o
			return o, err
		})})
	}
	const oneRead = "one read of the file"
	r, err := s.brief(2, 3*slowCell).interleave(append(trials, bareStarts("read"), trial{key{oneRead, "read"}, func(length time.Duration) (sample, error) {
		return repeat(length, timed(func() error { return s.readStore(io.Discard) }))
	}}))
	if err != nil {
		return nil, err
	}
	p50 := r.milliseconds("p50, ms", "read", 0.5)
	rows = slices.DeleteFunc(rows, func(row string) bool { return !s.wants(row) })
	printTable("read", rows, p50, column{"CPU of the last, ms", func(row string) float64 { return micros(last[row].cpu) / 1000 }})
	for _, row := range rows {
		floor := bareStart
		if strings.HasPrefix(row, "text") {
			floor = oneRead
		}
		goals = append(goals, atMost("Reading, "+row+", ms", p50.figure(row), 100).beside(floor, p50.figure(floor)))
	}
	if receipt, measured := last["receipt"]; measured {
		err = s.checkReceipt(receipt.out)
	}
	return goals, err
}

func (s *site) checkReceipt(receipt []byte) error {
	printed, err := observe(s.command("audit", "key"), "")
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
			_, verifyErr := observe(at.command("audit", "verify", "--json"), `"valid":true`)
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
