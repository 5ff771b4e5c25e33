package main

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var peerModules = []string{
	"cel.dev/cel-go", "github.com/cedar-policy/cedar-go", "github.com/open-policy-agent/opa",
	"github.com/extism/go-sdk", "github.com/tetratelabs/wazero",
}

func (b *bench) printHeader() {
	fmt.Printf("# Measurements\n\n- Machine: %d cores, %s/%s%s.\n- Versions: %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, hardware(b.dir), runtime.Version())
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if slices.Contains(peerModules, module.Path) {
				fmt.Printf(", %s %s", strings.TrimPrefix(module.Path, "github.com/"), module.Version)
			}
		}
	}
	fmt.Printf(".\n- Method: contenders take turns of %v. Rounds: %d, after one that warms up. "+
		"p50 and p99 are over all turns; other figures are the median turn's. Every answer is checked.\n", b.slice, b.rounds)
	if len(b.env) > 0 {
		fmt.Printf("- tollgate's environment: `%s`.\n", strings.Join(b.env, " "))
	}
}

// A column works out one figure for each row.
type column struct {
	title  string
	figure func(row string) float64
}

// ratio returns a column that divides c by its figure for one row.
func (c column) ratio(title, base string) column {
	return column{title, func(row string) float64 { return c.figure(row) / c.figure(base) }}
}

// printTable leaves out the rows and columns that have no figure.
func printTable(title string, rows []string, columns ...column) {
	has := func(c column, row string) bool { return !math.IsNaN(c.figure(row)) }
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(rows, func(row string) bool { return has(c, row) })
	})
	if len(columns) == 0 {
		return
	}
	fmt.Printf("\n| %s |", title)
	for _, c := range columns {
		fmt.Printf(" %s |", c.title)
	}
	fmt.Printf("\n|---|%s\n", strings.Repeat("--:|", len(columns)))
	for _, row := range rows {
		if slices.ContainsFunc(columns, func(c column) bool { return has(c, row) }) {
			fmt.Printf("| %s |", row)
			for _, c := range columns {
				fmt.Printf(" %s |", number(c.figure(row)))
			}
			fmt.Println()
		}
	}
}

// printCalls prints the cells of some work at one call in flight and at many, with each row's ratio to base.
func (r results) printCalls(work string, rows []string, base, ratio string) {
	one, all := work+"/1", fmt.Sprint(work, "/", many)
	p50 := column{"1: p50, µs", func(row string) float64 { return r.latency(key{row, one}, 0.5) }}
	rate := column{"32: calls a second", func(row string) float64 { return r.rate(key{row, all}) }}
	printTable(work, rows,
		p50, p50.ratio(ratio, base),
		column{"1: p99, µs", func(row string) float64 { return r.latency(key{row, one}, 0.99) }},
		column{"1: CPU, µs", func(row string) float64 { return r.cpu(key{row, one}) }},
		rate, rate.ratio(ratio, base),
		column{"32: CPU, µs", func(row string) float64 { return r.cpu(key{row, all}) }})
}

// printLatencies prints a cell of calls made one at a time, and returns the last row's p50 over the first one's.
func (r results) printLatencies(cell string, rows []string) float64 {
	p50 := column{"p50, µs", func(row string) float64 { return r.latency(key{row, cell}, 0.5) }}
	ratio := p50.ratio("× "+rows[0], rows[0])
	printTable(cell, rows, p50, ratio,
		column{"p99, µs", func(row string) float64 { return r.latency(key{row, cell}, 0.99) }},
		column{"CPU, µs", func(row string) float64 { return r.cpu(key{row, cell}) }})
	return ratio.figure(rows[len(rows)-1])
}

func (r results) milliseconds(title, cell string, q float64) column {
	return column{title, func(row string) float64 { return r.latency(key{row, cell}, q) / 1000 }}
}

// sameSpeed bounds the ratio of two times that should be equal, and leaves room for noise.
const sameSpeed = 1.05

// A goal is a figure and its bound.
type goal struct {
	text, bound string
	figure      float64
	met         bool
}

func atMost(text string, figure, limit float64) goal {
	return goal{text, fmt.Sprint("at most ", limit), figure, figure <= limit}
}

func atLeast(text string, figure, limit float64) goal {
	return goal{text, fmt.Sprint("at least ", limit), figure, figure >= limit}
}

// printGoals leaves out the goals that were not measured.
func printGoals(goals ...goal) {
	goals = slices.DeleteFunc(goals, func(g goal) bool { return math.IsNaN(g.figure) })
	if len(goals) > 0 {
		fmt.Print("\n| Goal | Bound | Measured | Met |\n|---|---|--:|---|\n")
	}
	for _, g := range goals {
		met := "**no**"
		if g.met {
			met = "yes"
		}
		fmt.Printf("| %s | %s | %s | %s |\n", g.text, g.bound, number(g.figure), met)
	}
}

func number(x float64) string {
	switch {
	case math.IsNaN(x):
		return ""
	case math.Abs(x) < 10:
		return fmt.Sprintf("%.2f", x)
	case math.Abs(x) < 100:
		return fmt.Sprintf("%.1f", x)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", x)
}
