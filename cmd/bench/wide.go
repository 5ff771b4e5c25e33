package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

var wideSizes = []size{{"100B", 100}, {"1kB", 1e3}, {"10kB", 1e4}, {"100kB", 1e5}, {"1MB", 1e6}, {"10MB", 1e7}}

// The contenders of the section wide. Each has the Go policy, but for the floors.
var (
	relayed     = contender{stdioFloor, standin("relay")}
	allowed     = contender{"allowed", guarded("")}
	denied      = adapted(contender{"denied", guarded("")}, stray)
	screened    = contender{"screened", scanning()}
	httpRelayed = contender{httpFloor, httpRelay}
	overHTTP    = contender{"http", guardedHTTP(inSession)}
	overREST    = contender{"rest", guardedHTTP(rest)}
)

func wideSection(b *bench) error {
	brief := *b
	brief.slice /= 4 // there are about a hundred cells
	return brief.measureParts(part{"size", bySize}, part{"shape", byShape}, part{"rules", byRules}, part{"in-flight", byInFlight}, part{"memory", memoryBySize})
}

func bySize(b *bench, _ string) ([]goal, error) {
	rivals, err := b.rivalsOverHTTP()
	if err != nil {
		return nil, err
	}
	points, contenders := sizePoints("", wideSizes), []contender{relayed, allowed, denied, screened, httpRelayed, overHTTP, overREST}
	for _, rival := range rivals {
		contenders = append(contenders, adapted(rival, unlessTooLarge))
	}
	r, goals, err := b.sweep("size", points, contenders,
		func(p point) *workload { return newWorkload(wire.ReadTool, project, p.amount) })
	for _, p := range points {
		p50 := r.microseconds("", "size/"+p.name, 0.5)
		goals = append(goals, atMost("p50, http ÷ "+httpTarget+", "+p.name, p50.figure(overHTTP.name)/p50.figure(httpTarget), 1))
	}
	return goals, err
}

func byShape(b *bench, _ string) ([]goal, error) {
	var points []point
	bodies := map[string]shape{}
	for _, s := range shapes {
		points, bodies[s.name] = append(points, sizePoints(s.name, wideSizes[3:5])...), s.shape
	}
	_, goals, err := b.sweep("shape", points, []contender{relayed, allowed, screened},
		func(p point) *workload { return newWorkloadOf(wire.ReadTool, project, p.amount, bodies[p.series]) })
	return goals, err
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
	return growth("p50 with the rules", points, p50), nil
}

func byInFlight(b *bench, _ string) ([]goal, error) {
	const cell = "in-flight"
	contenders, w := []contender{relayed, allowed, denied, screened, httpRelayed, overHTTP, overREST}, newWorkload(wire.ReadTool, project, 200)
	var points []point
	var jobs []job
	inFlight := map[string]float64{}
	for _, n := range []int{1, 16, 256} {
		j := job{fmt.Sprint(cell, "/", n), w, n}
		points, jobs, inFlight[j.cell] = append(points, point{name: fmt.Sprint(n), amount: n}), append(jobs, j), float64(n)
	}
	r, err := b.race(contenders, jobs)
	if err != nil {
		return nil, err
	}
	b.publishTable("Calls a second, by calls in flight", labels(points), across(cell, contenders, r.rate)...)
	printTable("CPU in µs, by calls in flight", labels(points), across(cell, contenders, r.cpu)...)
	meanTime := func(k key) float64 { return inFlight[k.cell] / r.rate(k) } // by Little's law
	return growth("the mean time with the calls in flight", points, across(cell, contenders, meanTime)...), nil
}

// memoryBySize goes from small to large, since a process's peak never falls.
func memoryBySize(b *bench, echo string) ([]goal, error) {
	points := sizePoints("", wideSizes[3:])
	var columns []column
	for _, contender := range []contender{relayed, allowed, screened} {
		peaks := map[string]float64{}
		c, stop, err := contender.start(b, echo)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(points) && err == nil; i++ {
			_, err = c.load(newWorkload(wire.ReadTool, project, points[i].amount), 1, time.Duration(b.rounds)*b.slice)
			peaks[points[i].name] = peakMegabytes(c.(*client).cmd.Process.Pid)
		}
		if err := cmp.Or(err, stop()); err != nil {
			return nil, fmt.Errorf("%s: %w", contender.name, err)
		}
		columns = append(columns, column{contender.name, func(row string) float64 { return peaks[row] }})
	}
	b.publishTable("Peak RSS in MB, by size", labels(points), columns...)
	return growth("peak RSS", points, columns...), nil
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
