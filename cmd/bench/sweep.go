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

// of returns the point as one of a task's.
func (p point) of(task string) point { return point{task + ", " + p.name, task + p.series, p.amount} }

// within leaves out the sizes that a quick run has no time for.
func (b *bench) within(points []point) []point {
	return slices.DeleteFunc(points, func(p point) bool { return p.amount > b.largest })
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
	p50 := across(cell, names(contenders), r.p50)
	b.publishTable("p50 in µs, by "+cell, labels(points), p50...)
	printTable("CPU in µs, by "+cell, labels(points), across(cell, names(contenders), r.cpu)...)
	return r, b.growth("p50", points, p50...), nil
}

// across makes a column for each contender, whose rows are points.
func across(cell string, contenders []string, figure func(key) float64) (columns []column) {
	for _, c := range contenders {
		columns = append(columns, column{c, func(point string) float64 { return figure(key{c, cell + "/" + point}) }})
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
func (b *bench) growth(what string, points []point, columns ...column) (goals []goal) {
	var steps []goal
	for _, c := range columns {
		for i := 1; i < len(points); i++ {
			from, to := points[i-1], points[i]
			tenfold := math.Pow(c.figure(to.name)/c.figure(from.name), 1/math.Log10(float64(to.amount)/float64(from.amount)))
			if from.series == to.series && !math.IsNaN(tenfold) && b.isOurs(c.title) {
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

func (b *bench) isOurs(row string) bool {
	isRival := func(rival string) bool { return strings.HasPrefix(rival, row+"=") }
	return !slices.Contains(floors, row) && row != sdkProxy && !slices.ContainsFunc(slices.Concat(b.rivals, b.httpRivals), isRival)
}

func sizePoints(series string, sizes []size) (points []point) {
	for _, s := range sizes {
		points = append(points, point{strings.TrimSpace(series + " " + s.String()), series, s.bytes})
	}
	return points
}

// countPoints are a series whose names have the count in place of the format's %s.
func countPoints(format string, counts ...int) (points []point) {
	for _, n := range counts {
		points = append(points, point{fmt.Sprintf(format, whole(float64(n))), format, n})
	}
	return points
}
