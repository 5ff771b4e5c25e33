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

const recordAll = "\n[replay]\nkeep = \"1h\"\nmax_size = \"4GiB\"\n"

func replaySection(b *bench) error {
	w, length := newWorkload(wire.ReadTool, project, 200), 4*time.Duration(b.rounds)*b.slice
	return b.measureParts(
		part{"recording", func(b *bench, _ string) ([]goal, error) {
			ratio, err := b.oneAtATime("recording", 200, contender{"off", guarded("")}, contender{"on", guarded(recordAll)})
			return []goal{atMost("p50 of a call, recorded ÷ not", ratio, 1.25)}, err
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
	r, err := b.brief(1, slowCell).interleave([]trial{
		scansOfCalls("replay", 200),
		{key{rows[0], "replay"}, func(time.Duration) (sample, error) { return s.replay(same, 0) }},
		{key{rows[1], "replay"}, func(time.Duration) (sample, error) { return s.replay(stricter, s.echoed) }},
	})
	rate := column{"Calls/s", func(row string) float64 { return r.rate(key{row, "replay"}) }}
	printTable("replay", rows, column{"Calls", func(string) float64 { return float64(s.echoed + s.denied) }}, rate,
		column{"CPU, µs a call", func(row string) float64 { return r.cpu(key{row, "replay"}) }})
	for _, row := range rows {
		goals = append(goals, atLeast("Calls replayed a second, "+row, rate.figure(row), 50_000).beside(jsonScan, rate.figure(jsonScan)))
	}
	return goals, err
}

// replay fails unless every call was replayed, and just so many verdicts change.
func (s *site) replay(config string, changed int) (sample, error) {
	o, err := observe(s.command("audit", "replay", config, "--json"), "")
	if err != nil {
		return sample{}, err
	}
	calls := s.echoed + s.denied
	var report struct{ Changed, Unchanged int }
	if err := json.Unmarshal(o.out, &report); err != nil || report.Changed != changed || report.Unchanged != calls-changed {
		return sample{}, errors.Join(err, fmt.Errorf("got %+v, but %d of %d calls change", report, changed, calls))
	}
	return sample{calls: calls, elapsed: o.took, cpu: o.cpu}, nil
}
