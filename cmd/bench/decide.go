package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// A decider parses a call and judges it. It keeps nothing of one call for the next.
type decider func(json []byte) (allowed bool, err error)

// An engine is one way to run the measured policy:
// the tool is read_file or write_file, and the path is in the project and has no "..".
type engine struct {
	name string
	// load's root is the project's folder. It is on the disk only for an engine that asks for files.
	load  func(root string) (decider, error)
	files bool
}

var engines = []engine{
	{name: "tollgate-go", load: guest(buildGoGuest)},
	{name: "tollgate-c", load: guest(buildCGuest)},
	{name: "tollgate-rust", load: guest(buildRustGuest)},
	{name: "tollgate-zig", load: guest(buildZigGuest)},
	{name: "tollgate-assemblyscript", load: guest(buildScriptGuest)},
	{name: "tollgate-wasi-go", load: guest(buildCommandGuest)},
	{name: "tollgate-std-paths", load: stdPaths, files: true},
	{name: "tollgate-rego", load: guest(buildRegoGuest)},
	{name: "cel-go", load: celOnMaps},
	{name: "cel-go-struct", load: celOnStructs},
	{name: "cedar-go", load: cedarGo},
	{name: "opa", load: opa},
	{name: "opa-same-source", load: opaOnGuest},
	{name: "extism", load: extismGo},
}

var decideSizes = []size{{"150B", 150}, {"100kB", 100_000}}

const decideTitle = "%v, µs"

func decideSection(b *bench) error {
	var rows []string
	var trials []trial
	inputs := map[key][]input{} // by root and size: engines share them
	for _, e := range engines {
		if !b.wants(e.name) {
			continue
		}
		decide, root, release, err := e.open()
		if skips(e.name, err) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		defer release()
		rows = append(rows, e.name)
		for _, s := range decideSizes {
			k := key{root, s.name}
			if inputs[k] == nil {
				inputs[k] = makeInputs(root, s.bytes)
			}
			trials = append(trials, trial{key{e.name, s.name}, (&cycle{decide: decide, inputs: inputs[k]}).run})
		}
	}
	for _, s := range decideSizes {
		scan := func(json []byte) (bool, error) { return false, scanJSON(json) }
		unjudged := makeInputs(project, s.bytes)
		for i := range unjudged {
			unjudged[i].allowed = false
		}
		trials = append(trials, trial{key{jsonScan, s.name}, (&cycle{decide: scan, inputs: unjudged}).run})
	}
	r, err := b.interleave(trials)
	if err != nil {
		return err
	}
	took := func(s size) column {
		return column{fmt.Sprintf(decideTitle, s), func(row string) float64 { return 1e6 / r.rate(key{row, s.name}) }}
	}
	small, large := took(decideSizes[0]), took(decideSizes[1])
	share := func(c column, row, peer string) float64 { return c.figure(row) / c.figure(peer) }
	b.publishTable("Engine", append(rows, jsonScan), small, small.ratio("× tollgate-go", "tollgate-go"), large, large.ratio("× tollgate-go", "tollgate-go"))
	b.printGoals(
		atMost("tollgate-go ÷ cel-go, 150 B", share(small, "tollgate-go", "cel-go"), 0.5),
		atMost("tollgate-go ÷ cel-go, 100 kB", share(large, "tollgate-go", "cel-go"), 0.25),
		atMost("tollgate-go ÷ cel-go-struct, 150 B", share(small, "tollgate-go", "cel-go-struct"), 0.5),
		atMost("tollgate-go ÷ cel-go-struct, 100 kB", share(large, "tollgate-go", "cel-go-struct"), 0.25),
		atMost("tollgate-c ÷ cel-go, 150 B", share(small, "tollgate-c", "cel-go"), 0.25),
		atMost("tollgate-rust ÷ cel-go, 150 B", share(small, "tollgate-rust", "cel-go"), 0.25),
		atMost("tollgate-zig ÷ cel-go, 150 B", share(small, "tollgate-zig", "cel-go"), 0.25),
		atLeast("opa ÷ tollgate-go, 150 B", share(small, "opa", "tollgate-go"), 8),
		atLeast("opa-same-source ÷ tollgate-rego, 150 B", share(small, "opa-same-source", "tollgate-rego"), 1),
		atLeast("opa-same-source ÷ tollgate-rego, 100 kB", share(large, "opa-same-source", "tollgate-rego"), 1),
		atLeast("extism ÷ tollgate-go, 150 B", share(small, "extism", "tollgate-go"), 25),
	)
	return nil
}

// open loads the engine. release removes any files that it made.
func (e engine) open() (decide decider, root string, release func(), err error) {
	root, release = project, func() {}
	if e.files {
		// The temporary folder has a path short enough for the small inputs.
		dir, err := os.MkdirTemp("", "")
		if err != nil {
			return nil, "", nil, err
		}
		root, release = filepath.ToSlash(dir)+"/project", func() { os.RemoveAll(dir) }
		if err := makeFiles(root); err != nil {
			release()
			return nil, "", nil, err
		}
	}
	if decide, err = e.load(root); err != nil {
		release()
	}
	return decide, root, release, err
}

func makeFiles(root string) error {
	for n := range inputCount {
		path := filepath.Join(root, fileName(n))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// A cycle feeds a decider its inputs in turn.
type cycle struct {
	decide decider
	inputs []input
	next   int
}

func (c *cycle) step() error {
	in := &c.inputs[c.next%inputCount]
	c.next++
	allowed, err := c.decide(in.json)
	if err == nil && allowed != in.allowed {
		return fmt.Errorf("allowed is %t for %.150s", allowed, in.json)
	}
	return err
}

// run reads the clock seldom, so that it adds nothing to a fast decision.
func (c *cycle) run(length time.Duration) (s sample, err error) {
	for start := time.Now(); s.elapsed < length; s.elapsed = time.Since(start) {
		for range 8 * (1 + s.calls/256) {
			if err := c.step(); err != nil {
				return s, err
			}
			s.calls++
		}
	}
	return s, nil
}
