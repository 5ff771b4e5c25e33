package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A point is a row of a table whose input grows. Points of one series differ only in the amount.
type point struct {
	name, series string
	amount       int
}

// sweep publishes a column of p50 for each contender, prints their CPU time, and gives the goals for growth.
func (b *bench) sweep(cell string, points []point, contenders []contender, work func(point) *workload) (results, []goal, error) {
	var jobs []job
	for _, p := range points {
		jobs = append(jobs, job{cell + "/" + p.name, work(p), 1})
	}
	r, err := b.race(contenders, jobs)
	if err != nil {
		return nil, nil, err
	}
	p50 := across(cell, contenders, func(k key) float64 { return r.latency(k, 0.5) })
	b.publishTable("p50 in µs, by "+cell, labels(points), p50...)
	printTable("CPU in µs, by "+cell, labels(points), across(cell, contenders, r.cpu)...)
	return r, growth("p50", points, p50...), nil
}

// across makes a column for each contender, whose rows are points.
func across(cell string, contenders []contender, figure func(key) float64) (columns []column) {
	for _, c := range contenders {
		columns = append(columns, column{c.name, func(point string) float64 { return figure(key{c.name, cell + "/" + point}) }})
	}
	return columns
}

func labels(points []point) (rows []string) {
	for _, p := range points {
		rows = append(rows, p.name)
	}
	return rows
}

// growth bounds what ten times the input costs in each of tollgate's columns. It returns every step
// that exceeds the bound, and else the steepest one.
func growth(what string, points []point, columns ...column) (goals []goal) {
	gated := names([]contender{allowed, denied, screened, overHTTP, overREST})
	var steps []goal
	for _, c := range columns {
		for i, to := range points[1:] {
			from := points[i]
			tenfold := math.Pow(c.figure(to.name)/c.figure(from.name), 1/math.Log10(float64(to.amount)/float64(from.amount)))
			if from.series == to.series && !math.IsNaN(tenfold) && slices.Contains(gated, c.title) {
				steps = append(steps, atMost(fmt.Sprintf("Growth of %s, %s: %s to %s", what, c.title, from.name, to.name), tenfold, 12))
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b goal) int { return cmp.Compare(b.figure, a.figure) })
	for i, step := range steps {
		if i == 0 || !step.met {
			goals = append(goals, step)
		}
	}
	return goals
}

func sizePoints(series string, sizes []size) (points []point) {
	for _, s := range sizes {
		points = append(points, point{strings.TrimSpace(series + " " + s.String()), series, s.bytes})
	}
	return points
}
