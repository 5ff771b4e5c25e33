package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const ruleCount = 200

func startSection(b *bench) error {
	if err := makeFiles(b.realProject()); err != nil {
		return err
	}
	return b.measureParts(part{"first-call", firstCall}, part{"memory", memory}, part{"spin", spin})
}

// realProject is a folder of real files.
func (b *bench) realProject() string { return filepath.ToSlash(filepath.Join(b.dir, "project")) }

func pathsRule(n int, root string) string {
	return rule(fmt.Sprint("paths ", n), "std/paths",
		fmt.Sprintf(`settings = { arguments = ["/path"], roots = [%q], except = ["private%d/**"], match = "allow" }`, root, n))
}

func firstCall(b *bench, echo string) ([]goal, error) {
	const cell = "first-call"
	root := b.realProject()
	w := newWorkload(wire.ReadTool, root, 200)
	once := func(cmd *exec.Cmd) (sample, error) {
		start := time.Now()
		c, err := b.dial(cmd)
		if err != nil {
			return sample{}, err
		}
		_, err = c.call(w, nil)
		return sample{latencies: []time.Duration{time.Since(start)}}, errors.Join(err, c.close())
	}
	warm, err := b.newSite(echo, pathsRule(0, root)) // the round that warms up fills its cache
	if err != nil {
		return nil, err
	}
	relay, err := buildStandin("relay")
	if err != nil {
		return nil, err
	}
	r, err := b.interleave([]trial{
		{key{stdioFloor, cell}, func(time.Duration) (sample, error) { return once(exec.Command(relay, echo)) }},
		{key{"direct", cell}, func(time.Duration) (sample, error) { return once(exec.Command(echo)) }},
		{key{"warm", cell}, func(time.Duration) (sample, error) { return once(warm.serve()) }},
		{key{"cold", cell}, func(time.Duration) (sample, error) {
			cold, err := b.newColdSite(echo, pathsRule(0, root))
			if err != nil {
				return sample{}, err
			}
			return once(cold.serve())
		}},
	})
	if err != nil {
		return nil, err
	}
	ms := func(row string, q float64) float64 { return r.latency(key{row, cell}, q) / 1000 }
	added := func(row string) float64 { return ms(row, 0.5) - ms("direct", 0.5) }
	printTable(cell, []string{"direct", "warm", "cold"},
		column{"p50, ms", func(row string) float64 { return ms(row, 0.5) }},
		column{"Slowest, ms", func(row string) float64 { return ms(row, 1) }},
		column{"Added, ms", added})
	return []goal{
		atMost("Added to the start with a warm cache, ms", added("warm"), 150).beside(stdioFloor, added(stdioFloor)),
		atMost("Added to the start with no cache, ms", added("cold"), 3000),
	}, nil
}

func memory(b *bench, echo string) ([]goal, error) {
	root := b.realProject()
	var rules strings.Builder
	for n := range ruleCount {
		rules.WriteString(pathsRule(n, root))
	}
	s, err := b.newColdSite(echo, rules.String())
	if err != nil {
		return nil, err
	}
	rows, w := []string{"cold", "warm"}, newWorkload(wire.ReadTool, root, 200)
	ready, loaded, rate := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, row := range rows {
		err := s.session(func(c *client) error {
			ready[row] = peakMegabytes(c.cmd.Process.Pid)
			for n := range ruleCount {
				if err := c.refuse(wire.ReadTool, fmt.Sprintf("%s/private%d/a", root, n), "", fmt.Sprint("paths ", n)); err != nil {
					return err
				}
			}
			turn, err := c.load(w, many, time.Duration(b.rounds)*b.slice)
			loaded[row], rate[row] = peakMegabytes(c.cmd.Process.Pid), float64(turn.calls)/turn.elapsed.Seconds()
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	printTable("memory", rows,
		column{"Peak RSS at the first list, MB", func(row string) float64 { return ready[row] }},
		column{"Peak RSS after the calls, MB", func(row string) float64 { return loaded[row] }},
		column{"Calls a second", func(row string) float64 { return rate[row] }})
	return []goal{
		atMost("Peak RSS with 200 rules and a warm cache, MB", loaded["warm"], 150),
		atMost("Peak RSS with 200 rules and no cache, MB", loaded["cold"], 150),
	}, nil
}

func spin(b *bench, echo string) ([]goal, error) {
	const cell = "spin"
	policy, err := buildGoGuest("prefix")
	if err != nil {
		return nil, err
	}
	s, err := b.newSite(echo, rule("prefix", policy, "")+rule("spin", policy+"#spin", fmt.Sprintf("tools = [%q]", wire.WriteTool)))
	if err != nil {
		return nil, err
	}
	var r results
	var spins []float64
	reads := newWorkload(wire.ReadTool, project, 200)
	err = s.session(func(c *client) (err error) {
		r, err = b.interleave([]trial{
			{key{"alone", cell}, func(length time.Duration) (sample, error) { return c.load(reads, 1, length) }},
			{key{"beside-a-spin", cell}, func(length time.Duration) (sample, error) { return c.besideSpins(reads, length, &spins) }},
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	length := quantile(spins, 0.5)
	b.publishTable("Calls", []string{"alone", "beside-a-spin"}, r.microseconds("p50, µs", cell, 0.5), r.microseconds("p99, µs", cell, 0.99))
	if len(spins) > 0 {
		fmt.Fprintf(b.page, "\nA spin is denied after %s ms.\n", number(length/1000))
	}
	return []goal{atLeast("Other calls go on: answers in the time of one spin", r.rate(key{"beside-a-spin", cell})*length/1e6, 10)}, nil
}

// besideSpins times calls while one call to the tool that spins is always in flight, and notes each spin's µs.
func (c *client) besideSpins(w *workload, length time.Duration, spins *[]float64) (sample, error) {
	c.allow(length)
	spinner := newWorkload(wire.WriteTool, project, 200)
	id, since := c.queue(spinner), time.Now()
	ended := func(a answer) error {
		if a.id != id {
			return errUnasked(a)
		}
		c.denied++
		*spins = append(*spins, micros(a.arrived.Sub(since)))
		return checkDenied(a.envelope.Get("result"), "code", string(wasm.CodeOutOfFuel))
	}
	s, err := repeat(length, func() (time.Duration, error) {
		return c.call(w, func(a answer) error {
			err := ended(a)
			id, since = c.queue(spinner), time.Now()
			return err
		})
	})
	if err != nil {
		return s, err
	}
	last, err := c.receive()
	if err != nil {
		return s, err
	}
	return s, ended(last)
}
