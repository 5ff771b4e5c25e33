package host_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A part is a row of the architecture's table of what a decision depends on.
type part struct {
	name     string
	packages []string
	lines    int
}

// decisionTable returns the parts, and the packages that the text after them sets aside.
func decisionTable(t *testing.T) (parts []part, aside []string) {
	page, err := os.ReadFile("../docs/architecture.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "### What a decision depends on")
	section, _, _ = strings.Cut(section, "\n## ")
	names := func(text string) (all []string) {
		for _, name := range regexp.MustCompile("`([a-z/]+)`").FindAllStringSubmatch(text, -1) {
			all = append(all, name[1])
		}
		return all
	}
	for _, row := range regexp.MustCompile(`(?m)^\| (.*) \| (.*) \| ([\d,]+) \|$`).FindAllStringSubmatch(section, -1) {
		parts = append(parts, part{row[1], names(row[2]), value(strconv.Atoi(strings.ReplaceAll(row[3], ",", "")))})
	}
	if len(parts) < 3 {
		t.Fatal("docs/architecture.md has no table of what a decision depends on")
	}
	return parts, names(section[strings.LastIndex(section, "|"):])
}

// linked maps each of the project's packages that the gateway or its standard module is built from to those that it imports.
func linked(t *testing.T) map[string][]string {
	all := map[string][]string{}
	for _, folder := range []string{"host", "internal", "abi", "plugins", "sdk"} {
		maps.Copy(all, importsUnder(t, folder))
	}
	reached := map[string][]string{}
	var visit func(name string)
	visit = func(name string) {
		if _, seen := reached[name]; seen {
			return
		}
		reached[name] = nil
		for _, path := range all[name] {
			if other, own := strings.CutPrefix(path, modulePrefix); own {
				reached[name] = append(reached[name], other)
				visit(other)
			}
		}
	}
	visit("host")
	visit("plugins/std")
	return reached
}

func TestTheArchitectureNamesAllThatADecisionDependsOn(t *testing.T) {
	parts, aside := decisionTable(t)
	imports, named := linked(t), slices.Clone(aside)
	for i, p := range parts {
		named = append(named, p.packages...)
		for _, name := range p.packages {
			for _, other := range imports[name] {
				if i >= 2 && slices.Contains(aside, other) {
					t.Errorf("%s imports %s, which therefore needs a row", name, other)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		if i := slices.Index(named, name); i < 0 {
			t.Errorf("the gateway links %s: add it to a row, or to those that are set aside", name)
		} else {
			named = slices.Delete(named, i, i+1)
		}
	}
	if len(named) > 0 {
		t.Errorf("%q: named twice, or not linked", named)
	}
}

func TestTheArchitecturesSizesAreTrue(t *testing.T) {
	parts, _ := decisionTable(t)
	var right string
	for _, p := range parts {
		lines := 0
		for _, name := range p.packages {
			for _, file := range value(filepath.Glob("../" + name + "/*.go")) {
				if !strings.HasSuffix(file, "_test.go") {
					lines += bytes.Count(value(os.ReadFile(file)), []byte("\n"))
				}
			}
		}
		if math.Abs(float64(p.lines-lines)) > max(50, float64(lines)/10) {
			t.Errorf("%s has %d lines, and not %d", p.name, lines, p.lines)
		}
		hundreds := (lines + 50) / 100
		right += fmt.Sprintf("| %s | `%s` | %s |\n", p.name, strings.Join(p.packages, "`, `"), strings.TrimPrefix(fmt.Sprintf("%d,%d00", hundreds/10, hundreds%10), "0,"))
	}
	if t.Failed() {
		t.Logf("the rows of docs/architecture.md should be:\n%s", right)
	}
}
