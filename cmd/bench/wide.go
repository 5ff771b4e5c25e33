package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

var wideSizes = []size{{"100B", 100}, {"1kB", 1e3}, {"10kB", 1e4}, {"100kB", 1e5}, {"1MB", 1e6}, {"10MB", 1e7}}

// The contenders of the section wide. Each has the Go policy.
var (
	allowed  = contender{"allowed", guarded("")}
	denied   = adapted(contender{"denied", guarded("")}, stray)
	screened = contender{"screened", scanning()}
	overHTTP = contender{"http", guardedHTTP(inSession)}
	overREST = contender{"rest", guardedHTTP(rest)}
)

func wideSection(b *bench) error {
	rivals, err := b.rivalsOverHTTP()
	if err != nil {
		return err
	}
	for i, rival := range rivals {
		rivals[i] = adapted(rival, unlessTooLarge)
	}
	contenders := []contender{relayed, allowed, denied, screened, httpRelayed, overHTTP, overREST}
	return b.brief(4, 0).measureParts(bySize(b.within(sizePoints("", wideSizes)), slices.Concat(contenders, rivals)), part{"shape", byShape}, part{"rules", byRules},
		byInFlight(contenders), memoryBySize(b.within(sizePoints("", wideSizes[2:])), relayed, allowed, screened, overHTTP))
}

func bySize(points []point, contenders []contender) part {
	return part{"size", func(b *bench, _ string) ([]goal, error) {
		r, goals, err := b.sweep("size", points, contenders, func(p point) *workload { return newWorkload(wire.ReadTool, project, p.amount) })
		for _, p := range points {
			p50 := r.microseconds("", "size/"+p.name, 0.5)
			goals = append(goals, atMost("p50, http ÷ "+httpTarget+", "+p.name, p50.figure(overHTTP.name)/p50.figure(httpTarget), 1))
		}
		return goals, err
	}}
}

// byShape has the peers too, since plain text is their best case.
func byShape(b *bench, _ string) ([]goal, error) {
	onStdio, stdioErr := b.contenders()
	rivals, httpErr := b.rivalsOverHTTP()
	if err := errors.Join(stdioErr, httpErr); err != nil {
		return nil, err
	}
	contenders := []contender{relayed, allowed, screened, overHTTP}
	for _, peer := range slices.Concat([]contender{proxied}, onStdio[len(onStdio)-len(b.rivals):], rivals) {
		contenders = append(contenders, adapted(peer, onlyText))
	}
	r, goals, err := b.sweep("shape", b.within(shapePoints()), contenders,
		func(p point) *workload { return newWorkloadOf(wire.ReadTool, project, p.amount, shapeOf(p.series)) })
	plain := r.microseconds("", "shape/plain 100 kB", 0.5).figure
	return append(goals,
		atMost("p50, allowed ÷ "+sdkProxy+", plain 100 kB", plain(allowed.name)/plain(sdkProxy), 0.2),
		atMost("p50, http ÷ "+httpTarget+", plain 100 kB", plain(overHTTP.name)/plain(httpTarget), 1)), err
}

func byRules(b *bench, _ string) ([]goal, error) {
	const cell = "rules"
	contenders := []contender{relayed}
	var points []point
	for count := 1; count <= 1000; count *= 10 {
		var rules strings.Builder
		for n := range count {
			rules.WriteString(pathsRule(n, project))
		}
		lastInForce := func(c *client) error {
			return c.refuse(wire.ReadTool, fmt.Sprintf("%s/private%d/a", project, count-1), "", fmt.Sprint("paths ", count-1))
		}
		p := point{name: fmt.Sprint(count), amount: count}
		points, contenders = append(points, p), append(contenders, contender{p.name, guarded(rules.String(), lastInForce)})
	}
	r, err := b.race(contenders, []job{{cell, newWorkload(wire.ReadTool, project, 200), 1}})
	if err != nil {
		return nil, err
	}
	r.printLatencies(cell, names(contenders))
	p50 := r.microseconds(allowed.name, cell, 0.5)
	b.publishTable("p50 in µs, by rules", labels(points), column{stdioFloor, func(string) float64 { return p50.figure(stdioFloor) }}, p50)
	return b.growth("p50 with the rules", points, p50), nil
}

func byInFlight(contenders []contender) part {
	const cell = "in-flight"
	return part{cell, func(b *bench, _ string) ([]goal, error) {
		points, w, inFlight := countPoints("%s", 1, 16, 256), newWorkload(wire.ReadTool, project, 200), map[string]float64{}
		var jobs []job
		for _, p := range points {
			j := job{cell + "/" + p.name, w, p.amount}
			jobs, inFlight[j.cell] = append(jobs, j), float64(p.amount)
		}
		r, err := b.race(contenders, jobs)
		if err != nil {
			return nil, err
		}
		rows := names(contenders)
		b.publishTable("Calls a second, by calls in flight", labels(points), across(cell, rows, r.rate)...)
		printTable("CPU in µs, by calls in flight", labels(points), across(cell, rows, r.cpu)...)
		meanTime := func(k key) float64 { return inFlight[k.cell] / r.rate(k) } // by Little's law
		return b.growth("the mean time with the calls in flight", points, across(cell, rows, meanTime)...), nil
	}}
}

// memoryBySize has one long round from small to large, since a process's peak never falls.
func memoryBySize(points []point, contenders ...contender) part {
	const cell = "memory"
	return part{cell, func(b *bench, _ string) ([]goal, error) {
		once := *b
		once.warmRounds, once.rounds, once.slice = 0, 1, time.Duration(b.rounds)*b.slice
		var jobs []job
		for _, p := range points {
			jobs = append(jobs, job{cell + "/" + p.name, newWorkload(wire.ReadTool, project, p.amount), 1})
		}
		r, err := once.race(contenders, jobs)
		peaks := across(cell, names(contenders), r.megabytes)
		b.publishTable("Peak RSS in MB, by size", labels(points), peaks...)
		return b.growth("peak RSS", points, peaks...), err
	}}
}

// onlyText leaves a cell empty where the shape is not text, which a peer may drop from a result, or is too large for some.
func onlyText(c caller, w *workload, inFlight int, length time.Duration) (sample, error) {
	if bytes.HasPrefix(w.bodies[0], []byte(`",`)) || len(w.bodies[0]) > 200_000 {
		return sample{}, nil
	}
	return c.load(w, inFlight, length)
}

// stray gives each call a path outside the project.
func stray(c caller, w *workload, inFlight int, length time.Duration) (sample, error) {
	return c.load(&workload{tool: w.tool, paths: pathsUnder(project + "-old"), bodies: w.bodies, deniedBy: "prefix"}, inFlight, length)
}

// unlessTooLarge leaves a cell empty where a rival refuses the size.
func unlessTooLarge(c caller, w *workload, inFlight int, length time.Duration) (sample, error) {
	s, err := c.load(w, inFlight, length)
	if errors.Is(err, errTooLarge) {
		return sample{}, nil
	}
	return s, err
}
