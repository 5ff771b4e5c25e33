package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var peerModules = []string{
	"cel.dev/cel-go", "github.com/cedar-policy/cedar-go", "github.com/open-policy-agent/opa",
	"github.com/extism/go-sdk", "github.com/tetratelabs/wazero", "github.com/modelcontextprotocol/go-sdk",
}

func (b *bench) machine() string {
	return fmt.Sprintf("%d cores, %s/%s%s, on %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, hardware(b.dir), time.Now().Format(time.DateOnly))
}

// setUp lists the machine, the versions and the method.
func (b *bench) setUp(machine string) string {
	modules, _ := exec.Command("go", append([]string{"list", "-m", "-f", ", {{.Path}} {{.Version}}"}, peerModules...)...).Output() // a build reports what is wrong
	text := fmt.Sprintf("- Machine: %s.\n- Versions: %s%s", machine, runtime.Version(), strings.NewReplacer("\n", "", "github.com/", "").Replace(string(modules)))
	text += fmt.Sprintf(".\n- Method: contenders take turns of %v. Rounds: %d, after %d to warm up. "+
		"p50 and p99 are over all turns; other figures are the median turn's.\n", b.slice, b.rounds, b.warmRounds)
	if len(b.env) > 0 {
		text += fmt.Sprintf("- tollgate's environment: `%s`.\n", strings.Join(b.env, " "))
	}
	return text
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

// printTable is for the terminal alone.
func printTable(title string, rows []string, columns ...column) {
	writeTable(os.Stdout, title, rows, columns)
}

// publishTable is for the page too.
func (b *bench) publishTable(title string, rows []string, columns ...column) {
	writeTable(b.page, title, rows, columns)
}

// writeTable leaves out the rows and columns that have no figure.
func writeTable(w io.Writer, title string, rows []string, columns []column) {
	has := func(c column, row string) bool { return !math.IsNaN(c.figure(row)) }
	columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return !slices.ContainsFunc(rows, func(row string) bool { return has(c, row) })
	})
	if len(columns) == 0 {
		return
	}
	fmt.Fprintf(w, "\n| %s |", title)
	for _, c := range columns {
		fmt.Fprintf(w, " %s |", c.title)
	}
	fmt.Fprintf(w, "\n|---|%s\n", strings.Repeat("--:|", len(columns)))
	for _, row := range rows {
		if slices.ContainsFunc(columns, func(c column) bool { return has(c, row) }) {
			fmt.Fprintf(w, "| %s |", row)
			for _, c := range columns {
				fmt.Fprintf(w, " %s |", number(c.figure(row)))
			}
			fmt.Fprintln(w)
		}
	}
}

// printCalls prints the cells of some work at one call in flight and at many, with each row's ratio to base.
func (r results) printCalls(work string, rows []string, base, ratio string) {
	one, all := work+"/1", fmt.Sprint(work, "/", many)
	p50 := r.microseconds("1: p50, µs", one, 0.5)
	rate := r.perSecond("32: calls a second", all)
	printTable(work, rows,
		p50, p50.ratio(ratio, base),
		r.microseconds("1: p99, µs", one, 0.99),
		column{"1: CPU, µs", func(row string) float64 { return r.cpu(key{row, one}) }},
		rate, rate.ratio(ratio, base),
		column{"32: CPU, µs", func(row string) float64 { return r.cpu(key{row, all}) }})
}

const p50Title = "%v: p50, µs"

// callColumns are the page's share of printCalls.
func (r results) callColumns(tool string, sizes ...size) (columns []column) {
	for _, s := range sizes {
		one := cellName(tool, s.name, 1)
		columns = append(columns, r.microseconds(fmt.Sprintf(p50Title, s), one, 0.5), r.microseconds("p99, µs", one, 0.99),
			r.perSecond("Calls a second", cellName(tool, s.name, many)))
	}
	return columns
}

// printLatencies prints a cell of calls made one at a time, and returns the last row's p50 over the first one's.
func (r results) printLatencies(cell string, rows []string) float64 {
	p50 := r.microseconds("p50, µs", cell, 0.5)
	ratio := p50.ratio("× "+rows[0], rows[0])
	printTable(cell, rows, p50, ratio,
		r.microseconds("p99, µs", cell, 0.99),
		column{"CPU, µs", func(row string) float64 { return r.cpu(key{row, cell}) }})
	return ratio.figure(rows[len(rows)-1])
}

func (r results) perSecond(title, cell string) column {
	return column{title, func(row string) float64 { return r.rate(key{row, cell}) }}
}

func (r results) microseconds(title, cell string, q float64) column {
	return column{title, func(row string) float64 { return r.latency(key{row, cell}, q) }}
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
	floor       string
}

// beside adds the floor's figure, in the same unit.
func (g goal) beside(floor string, figure float64) goal {
	if !math.IsNaN(figure) {
		g.floor = floor + ": " + number(figure)
	}
	return g
}

func atMost(text string, figure, limit float64) goal {
	return goal{text, fmt.Sprint("at most ", limit), figure, figure <= limit, ""}
}

func atLeast(text string, figure, limit float64) goal {
	return goal{text, fmt.Sprint("at least ", limit), figure, figure >= limit, ""}
}

// printGoals is for the page too. It leaves out the goals that were not measured.
func (b *bench) printGoals(goals ...goal) {
	goals = slices.DeleteFunc(goals, func(g goal) bool { return math.IsNaN(g.figure) })
	head, rule, row := goalHead, "|---|---|--:|", "| %s | %s | %s |%.0s\n"
	if slices.ContainsFunc(goals, func(g goal) bool { return g.floor != "" }) {
		head, rule, row = head+" The floor |", rule+"--:|", "| %s | %s | %s | %s |\n"
	}
	if len(goals) > 0 {
		fmt.Fprintf(b.page, "\n%s\n%s\n", head, rule)
	}
	for _, g := range goals {
		fmt.Fprintf(b.page, row, g.text, g.bound, boldIf(!g.met, number(g.figure)), g.floor)
	}
}

const goalHead = "| Goal | Bound | Measured |"

func boldIf(bold bool, text string) string {
	if bold {
		return "**" + text + "**"
	}
	return text
}

func number(x float64) string {
	switch {
	case math.IsNaN(x):
		return ""
	case x != 0 && math.Abs(x) < 0.01:
		return fmt.Sprintf("%.3f", x)
	case math.Abs(x) < 10:
		return fmt.Sprintf("%.2f", x)
	case math.Abs(x) < 100:
		return fmt.Sprintf("%.1f", x)
	}
	return whole(x)
}

func whole(x float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", x) }
