package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

func acrossSection(b *bench) error {
	const cell = "across"
	contenders := []contender{
		relayed, {"neither", guarded("")},
		{"limit", limited("/path")}, {"limit-used", prepared(limited("/path"), useLimit)}, {"limit-new-keys", limited("/text")},
		{"looks-for-marks", marking(wire.WriteTool, wire.ReadTool)}, {"gives-a-mark", marking(wire.ReadTool, wire.WriteTool)},
	}
	r, err := b.race(contenders, []job{{cell, newWorkload(wire.ReadTool, project, 200), 1}})
	if err != nil {
		return err
	}
	rows, p50 := names(contenders), r.microseconds("p50, µs", cell, 0.5)
	r.printLatencies(cell, rows)
	b.publishTable("With", rows, p50, p50.ratio("× neither", "neither"))
	b.printGoals(atMost("A limit costs the same after many calls: limit-used ÷ limit", p50.figure("limit-used")/p50.figure("limit"), sameSpeed))
	return nil
}

func fixedRule(name, tool, rest string) string {
	return fmt.Sprintf("\n[[rules]]\nname = %q\ntools = [%q]\n%s\n", name, tool, rest)
}

func limited(per string) starter {
	rule := fixedRule("budget", wire.ReadTool, fmt.Sprintf("decision = \"deny\"\nlimit = { max = 1_000_000_000, window = \"5m\", per = %q }", per))
	unfitKey := strings.Repeat("a/", 600) + "a"
	return guarded(rule, func(c *client) error { return c.refuse(wire.ReadTool, project+"/"+unfitKey, unfitKey, "budget") })
}

func useLimit(b *bench, c caller) error {
	w := newWorkload(wire.ReadTool, project, 200)
	for left := int(time.Duration(b.rounds) * b.slice / (36 * time.Microsecond)); left > 0; { // 50,000 by default
		s, err := c.load(w, many, b.slice)
		if err != nil {
			return err
		}
		left -= s.calls
	}
	return nil
}

// marking denies a call to the second tool once one to the first has run.
func marking(first, second string) starter {
	rules := fixedRule("marks", first, "decision = \"pass\"\ntokens = [\"seen\"]\nlasts = \"1h\"") +
		fixedRule("marked", second, "triggers = [\"seen\"]\ndecision = \"deny\"")
	return guarded(rules, func(c *client) error {
		_, err := c.ask("tools/call", callParams("", first, project+"/a", "a"))
		c.echoed++
		return errors.Join(err, c.refuse(second, project+"/a", "a", "marked"))
	})
}
