package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// copyOfCheckout has the files that publish writes.
func copyOfCheckout(t *testing.T) string {
	root := t.TempDir()
	for _, name := range []string{pageFile, chartFile, readmeFile} {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write reports it
		if err := os.WriteFile(path, []byte(read(t, checkout, name)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func read(t *testing.T, root, name string) document {
	d, err := readDocument(root, name)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Each part is written again as it stands, which must change nothing: so the chart and the README agree with the page.
func TestPublishSameParts(t *testing.T) {
	root, parts := copyOfCheckout(t), []string{"set-up", (&bench{events: 10_000_000}).partOf(section{name: "audit"})}
	for _, s := range sections {
		parts = append(parts, s.name)
	}
	for _, name := range parts {
		_, text, _, _ := read(t, root, pageFile).cut(name)
		if err := publish(root, name, text); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{pageFile, chartFile, readmeFile} {
		if got := read(t, root, name); got != read(t, checkout, name) {
			t.Errorf("%s differs from what the page's tables give:\n%s", name, got)
		}
	}
}

func TestPublishNewFigures(t *testing.T) {
	root := copyOfCheckout(t)
	const table = "| Through | 200 B: p50, µs | 100 kB: p50, µs |\n|---|--:|--:|\n| http-relay | 1 | 2 |\n" +
		"| tollgate | 5 | 1,006 |\n| tollgate-other | 2 | 3 |\n| slow | 9 |  |\n| a<b | 4 | 2,007 |"
	if err := publish(root, "http", table); err != nil {
		t.Fatal(err)
	}
	before, _, after, _ := read(t, checkout, pageFile).cut("http")
	for name, want := range map[string]string{
		pageFile:   before + "\n\n" + table + "\n\n" + after,
		readmeFile: "| A call over HTTP, 200 B | **5.00** | a<b: 4.00 | http-relay: 1.00 |\n| A call over HTTP, 100 kB | 1,006 | a<b: 2,007 | http-relay: 2.00 |",
		chartFile:  "A call over HTTP, 200 B: not ahead",
	} {
		if got := read(t, root, name); !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %q:\n%s", name, want, got)
		}
	}
	if strings.Contains(string(read(t, root, chartFile)), "a<b") {
		t.Error("a rival's name is markup in the chart")
	}
}

func TestPartWithNoEnd(t *testing.T) {
	if _, err := document("<!-- bench a -->\nprose\n<!-- bench b -->\n"+endMarker).with("a", "new"); err == nil {
		t.Error("the prose after a lost marker was overwritten")
	}
}

func TestGrowth(t *testing.T) {
	points := []point{{"1", "a", 1}, {"10", "a", 10}, {"1000", "a", 1000}, {"10000", "a", 10000}, {"other", "b", 100000}}
	times := map[string]float64{"1": 1, "10": 13, "1000": 13 * 400, "10000": 13 * 400 * 12, "other": 1e12}
	figure := func(row string) float64 { return times[row] }
	goals := new(bench).growth("p50", points, column{"allowed", figure}, column{stdioFloor, figure})
	if len(goals) != 2 || math.Round(goals[0].figure) != 20 || math.Round(goals[1].figure) != 13 || goals[0].met || goals[1].met {
		t.Errorf("got %+v, not the two steps that exceed the bound", goals)
	}
}

func TestTableLeavesOutEmptyColumns(t *testing.T) {
	var table strings.Builder
	columns := []column{{"empty", func(string) float64 { return math.NaN() }}, {"full", func(string) float64 { return 1 }}}
	writeTable(&table, "title", []string{"row"}, columns)
	if want := "\n| title | full |\n|---|--:|\n| row | 1.00 |\n"; table.String() != want || columns[0].title != "empty" {
		t.Errorf("got %q, and the caller's first column is now %q", &table, columns[0].title)
	}
}

func TestMissedGoalsAreListed(t *testing.T) {
	var page strings.Builder
	page.WriteString("## Start, and more\n")
	(&bench{page: &page}).printGoals(atMost("met", 1, 2), atMost("missed", 3, 2).beside("floor", 1))
	_, rows, _ := strings.Cut(document(page.String()).missed(), "--:|\n")
	if want := "| [Start, and more](#start-and-more) | missed | at most 2 | 3.00 |\n"; rows != want {
		t.Errorf("got %q from\n%s", rows, &page)
	}
}

func TestARunPastTheTimeLimitMissesAGoal(t *testing.T) {
	late, prompt := key{"rego", "size/10 MB"}, key{"rego", "size/1 MB"}
	goals := results{late: {{calls: 1}, {}}, prompt: {{calls: 1}}}.overdue([]trial{{key: late}, {key: prompt}})
	if len(goals) != 1 || goals[0].met || !strings.Contains(goals[0].text, late.cell) {
		t.Errorf("got %+v", goals)
	}
}
