package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const acrossMethod = `
## Rules across calls

200 B reads on stdio, one at a time, with the Go policy and one more rule.

- limits: a count for each of 16 paths. "limit-new-keys" has a new key in each call. "limit-used" has had %d calls in its window.
- marks: "looks-for-marks" has a rule with triggers, and a caller with no mark. In "gives-a-mark", each call marks its caller.
`

func acrossSection(b *bench) error {
	earlier := int(time.Duration(b.rounds) * b.slice / (36 * time.Microsecond)) // 50,000 by default
	fmt.Printf(acrossMethod, earlier)
	return b.measureParts(part{"limits", func(b *bench, echo string) ([]goal, error) { return limits(b, echo, earlier) }}, part{"marks", marks})
}

func fixedRule(name, tool, rest string) string {
	return fmt.Sprintf("\n[[rules]]\nname = %q\ntools = [%q]\n%s\n", name, tool, rest)
}

func limits(b *bench, echo string, earlier int) ([]goal, error) {
	limited := func(per string) starter {
		rule := fixedRule("budget", wire.ReadTool, fmt.Sprintf("decision = \"deny\"\nlimit = { max = 1_000_000_000, window = \"5m\", per = %q }", per))
		unfitKey := strings.Repeat("a/", 600) + "a"
		return guarded(rule, func(c *client) error { return c.refuse(wire.ReadTool, project+"/"+unfitKey, unfitKey, "budget") })
	}
	used := func(b *bench, echo string) (*client, func() error, error) {
		c, stop, err := limited("/path")(b, echo)
		for w := newWorkload(wire.ReadTool, project, 200); err == nil && c.echoed < earlier; {
			if _, err = c.load(w, 32, b.slice); err != nil {
				err = errors.Join(err, stop())
			}
		}
		return c, stop, err
	}
	if _, err := b.oneAtATime("limits", echo, 200,
		contender{"no-limit", guarded("")}, contender{"limit", limited("/path")}, contender{"limit-new-keys", limited("/text")}); err != nil {
		return nil, err
	}
	ratio, err := b.oneAtATime("limits-used", echo, 200, contender{"limit", limited("/path")}, contender{"limit-used", used})
	return []goal{atMost("A limit costs the same after many calls: p50 then ÷ at first", ratio, sameSpeed)}, err
}

func marks(b *bench, echo string) ([]goal, error) {
	// Once a call to the first tool has run, one to the second must be denied.
	after := func(first, second string) starter {
		rules := fixedRule("marks", first, "decision = \"pass\"\ntokens = [\"seen\"]\nlasts = \"1h\"") +
			fixedRule("marked", second, "triggers = [\"seen\"]\ndecision = \"deny\"")
		return guarded(rules, func(c *client) error {
			_, err := c.ask("tools/call", callParams("", first, project+"/a", "a"))
			c.echoed++
			return errors.Join(err, c.refuse(second, project+"/a", "a", "marked"))
		})
	}
	_, err := b.oneAtATime("marks", echo, 200, contender{"no-marks", guarded("")},
		contender{"looks-for-marks", after(wire.WriteTool, wire.ReadTool)}, contender{"gives-a-mark", after(wire.ReadTool, wire.WriteTool)})
	return nil, err
}
