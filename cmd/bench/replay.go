package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const replayMethod = `
## Replay

A gateway on stdio has the Go policy, and records 200 B reads.

- recording: calls one at a time, beside a gateway that does not record.
- replay: all of tollgate audit replay, from its exec, over the calls that the gateway took in %v at 32 in flight.
  "same" has the rules that judged them, and "stricter" one more, which changes every verdict.
`

const recordAll = "\n[replay]\nkeep = \"1h\"\nmax_size = \"4GiB\"\n"

func replaySection(b *bench) error {
	w, length := newWorkload(wire.ReadTool, project, 200), 4*time.Duration(b.rounds)*b.slice
	fmt.Printf(replayMethod, length)
	return b.measureParts(
		part{"recording", func(b *bench, echo string) (_ []goal, err error) {
			rows := []string{"off", "on"}
			var trials []trial
			for i, more := range []string{"", recordAll} {
				s, siteErr := b.newGuardedSite(echo, more)
				if siteErr != nil {
					return nil, siteErr
				}
				c, dialErr := s.dial(s.serve())
				if dialErr != nil {
					return nil, dialErr
				}
				defer func() { err = errors.Join(err, c.close()) }()
				trials = append(trials, trial{key{rows[i], "recording"}, func(length time.Duration) (sample, error) { return c.load(w, 1, length) }})
			}
			r, err := b.interleave(trials)
			return []goal{atMost("p50 of a call, recorded ÷ not", r.printLatencies("recording", rows), 1.25)}, err
		}},
		part{"replay", func(b *bench, echo string) ([]goal, error) { return b.measureReplay(echo, w, length) }})
}

func (b *bench) measureReplay(echo string, w *workload, length time.Duration) (goals []goal, err error) {
	s, err := b.newGuardedSite(echo, recordAll)
	if err != nil {
		return nil, err
	}
	err = s.session(func(c *client) error {
		_, err := c.load(w, 32, length)
		return err
	})
	if err != nil {
		return nil, err
	}
	same, stricter := filepath.Join(s.home, "tollgate.toml"), filepath.Join(s.home, "stricter.toml")
	config, err := os.ReadFile(same)
	if err == nil {
		err = os.WriteFile(stricter, append(config, "\n[[rules]]\ndecision = \"review\"\n"...), 0o600)
	}
	if err != nil {
		return nil, err
	}
	rows := []string{"same", "stricter"}
	r, err := b.interleave([]trial{
		{key{rows[0], "replay"}, func(time.Duration) (sample, error) { return s.replay(same, 0) }},
		{key{rows[1], "replay"}, func(time.Duration) (sample, error) { return s.replay(stricter, s.echoed) }},
	})
	rate := column{"Calls/s", func(row string) float64 { return r.rate(key{row, "replay"}) }}
	printTable("replay", rows, column{"Calls", func(string) float64 { return float64(s.echoed + s.denied) }}, rate,
		column{"CPU, µs a call", func(row string) float64 { return r.cpu(key{row, "replay"}) }})
	for _, row := range rows {
		goals = append(goals, atLeast("Calls replayed a second, "+row, rate.figure(row), 50_000))
	}
	return goals, err
}

// replay fails unless every call was replayed, and just so many verdicts change.
func (s *site) replay(config string, changed int) (sample, error) {
	cmd, start := s.command("audit", "replay", config, "--json"), time.Now()
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return sample{}, err
	}
	took, calls := time.Since(start), s.echoed+s.denied
	var report struct{ Changed, Unchanged int }
	if err := json.Unmarshal(out, &report); err != nil || report.Changed != changed || report.Unchanged != calls-changed {
		return sample{}, errors.Join(err, fmt.Errorf("got %+v, but %d of %d calls change", report, changed, calls))
	}
	return sample{calls: calls, elapsed: took, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}
