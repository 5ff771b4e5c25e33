package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const parseRow = "parse"

// A judging runs a policy on the params of a call, and times that. It fails on a wrong answer.
type judging func(params []byte) (time.Duration, error)

func policiesSection(b *bench) error {
	if err := makeFiles(b.realProject()); err != nil {
		return err
	}
	subjects, err := b.loadSubjects()
	if err != nil {
		return err
	}
	return b.brief(20, slowCell/2).measureParts(
		part{"size", func(b *bench, _ string) ([]goal, error) {
			return b.sweepPolicies("size", b.within(sizePoints("", wideSizes)), subjects)
		}},
		part{"shape", func(b *bench, _ string) ([]goal, error) {
			return b.sweepPolicies("shape", b.within(shapePoints()), slices.DeleteFunc(subjects, func(s subject) bool { return !s.anyShape }))
		}})
}

// sweepPolicies publishes a row for each subject, and a column for each point up to 100 kB of a shape.
func (b *bench) sweepPolicies(cell string, points []point, subjects []subject) ([]goal, error) {
	rows := []string{jsonScan}
	for _, s := range subjects {
		rows = append(rows, s.name)
	}
	var trials []trial
	for _, p := range points {
		at, body := cell+"/"+p.name, shapeOf(p.series)(rand.New(rand.NewPCG(7, 8)), p.amount)
		plain := paramsOf(inText(body, ""))
		trials = append(trials, scans(at, plain))
		for _, s := range subjects {
			params := plain
			if s.arguments != nil {
				params = paramsOf(s.arguments(body, ""))
			}
			trials = append(trials, trial{key{s.name, at}, func(length time.Duration) (sample, error) { return s.judge.turn(params, length) }})
		}
	}
	r, err := b.interleave(trials)
	if err != nil {
		return nil, err
	}
	var all, shown []column
	for _, p := range points {
		all = append(all, r.microseconds(p.name, cell+"/"+p.name, 0.5))
		if p.series == "" || p.amount <= 100_000 {
			shown = append(shown, all[len(all)-1])
		}
	}
	if len(shown) < len(all) {
		printTable("p50 in µs, by "+cell+" and size", rows, all...)
	}
	b.publishTable("p50 in µs, by "+cell, rows, shown...)
	large := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.amount < 100_000 }) // below that, what a pool happens to hold decides
	return slices.Concat(b.growth("p50", points, across(cell, rows, r.p50)...), b.growth("memory", large, across(cell, rows, r.megabytes)...), r.overdue(trials)), nil
}

// overdue is a missed goal for each trial with turns that passed a plugin's time limit, since those leave no time to compare.
func (r results) overdue(trials []trial) (goals []goal) {
	for _, t := range trials {
		if late := slices.DeleteFunc(slices.Clone(r[t.key]), func(s sample) bool { return s.calls > 0 }); len(late) > 0 {
			goals = append(goals, atMost(fmt.Sprintf("Turns past the time limit, %s: %s", t.row, t.cell), float64(len(late)), 0))
		}
	}
	return goals
}

// turn counts as memory the input, and what the host allocates for it. A guest's own memory has a fixed limit.
func (judge judging) turn(params []byte, length time.Duration) (sample, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s, err := repeat(length, func() (time.Duration, error) { return judge(params) })
	runtime.ReadMemStats(&after)
	if fault, ok := errors.AsType[*wasm.Fault](err); ok && fault.Code == wasm.CodeTimeout { // which leaves the cell empty
		return sample{elapsed: patience}, nil
	}
	s.megabytes = (float64(len(params)) + float64(after.TotalAlloc-before.TotalAlloc)/float64(s.calls)) / 1e6
	return s, err
}

func paramsOf(arguments string) []byte {
	return fmt.Appendf(nil, `{"name":"read_file","arguments":%s}`, arguments)
}

func justParse(params []byte) (time.Duration, error) {
	return timed(func() error {
		_, err := jsontree.Parse(params)
		return err
	})()
}
