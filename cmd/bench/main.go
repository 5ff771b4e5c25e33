// Bench measures tollgate beside its peers, prints Markdown, and writes the main figures into docs/performance.md,
// which describes each section. A wrong answer fails it; a missed goal does not.
// It is a module of its own, so that the peers stay out of the product's dependencies. Run it from its folder.
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

const usage = `Usage: go run . [SECTION...] [flags]

The sections are %s. With none, all run.
Each rewrites its part of docs/performance.md, unless the run has --quick, --only, --cell or --env.

  go run . --quick
  go run . decide --only tollgate-go,cel-go --cell 150B
  go run . gateway --only tollgate --cell read/200B/32 --env GOGC=400
  go run . gateway --rival 'other=other-gateway -- {upstream}'
  go run . http --http-rival 'other=other-gateway --listen 127.0.0.1:{port} -- {upstream}'
  go run . rules --cell list
  go run . audit --events 10000000

`

// A section has a part of the page under its name.
type section struct {
	name    string
	measure func(*bench) error
}

var sections = []section{
	{"decide", decideSection}, {"policies", policiesSection}, {"gateway", gatewaySection}, {"http", httpSection}, {"wide", wideSection},
	{"kinds", kindsSection}, {"sandbox", sandboxSection}, {"cli", cliSection}, {"console", consoleSection},
	{"rules", rulesSection}, {"across", acrossSection}, {"review", reviewSection}, {"replay", replaySection},
	{"api", apiSection}, {"audit", auditSection}, {"postgres", postgresSection}, {"start", startSection},
}

const defaultEvents = 1_000_000

// A bench is one run's options and folder.
type bench struct {
	rounds        int
	warmRounds    int // come first, and are not counted
	events        int64
	slice, warmUp time.Duration
	enough        time.Duration // if set, a cell that has been measured for so long gets no more turns
	largest       int           // the most bytes of a point that within lets through
	only          []string
	cell          *regexp.Regexp
	rivals, env   []string
	httpRivals    []string
	tollgate, dir string
	verbose       bool
	page          io.Writer // the section's part of the page, and the terminal
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	b := bench{warmRounds: 1, largest: math.MaxInt}
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprintf(os.Stderr, usage+"%s", sectionNames(), flags.FlagUsages()) }
	quick := flags.Bool("quick", false, "one short round on inputs of up to 100 kB, which checks the answers but gives no useful figures")
	flags.IntVar(&b.rounds, "rounds", 9, "how many turns each contender gets in each cell")
	flags.DurationVar(&b.slice, "time", 200*time.Millisecond, "the length of a turn")
	flags.Int64Var(&b.events, "events", defaultEvents, "the length of the log in the section audit; ten million take about 4 GB of disk")
	flags.StringSliceVar(&b.only, "only", nil, "measure only the rows with these `NAMES`")
	cell := flags.String("cell", "", "measure only the cells that match `REGEXP`")
	flags.StringArrayVar(&b.rivals, "rival", nil, "add a gateway as `NAME=COMMAND`: sh execs it, with {upstream} for the echo server's path")
	flags.StringArrayVar(&b.httpRivals, "http-rival", nil, "the same for HTTP: `NAME=COMMAND` must serve /mcp at 127.0.0.1:{port}")
	flags.StringVar(&b.tollgate, "tollgate", "", "measure the binary at `PATH`, and build none")
	flags.StringArrayVar(&b.env, "env", nil, "give tollgate the variable `NAME=VALUE`")
	parent := flags.String("dir", workDir, "put configs and state under `DIR`, which must be on a disk")
	keep := flags.Bool("keep", false, "keep the configs and state")
	flags.BoolVarP(&b.verbose, "verbose", "v", false, "show the contenders' stderr")
	_ = flags.Parse(args) // exits on an error

	if *quick {
		b.warmRounds, b.rounds, b.slice = 0, 1, 30*time.Millisecond
		b.events, b.largest = 5000, 100_000
	}
	if b.rounds < 1 || b.slice <= 0 {
		return errors.New("--rounds and --time must be above zero")
	}
	b.warmUp = 15 * b.slice
	if b.cell, err = regexp.Compile(*cell); err != nil {
		return fmt.Errorf("--cell: %w", err)
	}
	chosen, err := choose(flags.Args())
	if err != nil {
		return err
	}
	if b.dir, err = newRunDir(*parent); err != nil {
		return err
	}
	if *keep {
		fmt.Fprintln(os.Stderr, "bench: keeping", b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	return b.measureAll(chosen, !*quick && len(b.only) == 0 && *cell == "" && len(b.env) == 0)
}

func sectionNames() string {
	var all []string
	for _, s := range sections {
		all = append(all, s.name)
	}
	return strings.Join(all, ", ")
}

func choose(names []string) (chosen []section, _ error) {
	if len(names) == 0 {
		return sections, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no section %q: name some of %s", name, sectionNames())
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

// measureAll goes on after a section fails, since a run is long. Only a whole run that succeeds speaks for the page's
// machine and method: until then, each part that it writes names its own.
func (b *bench) measureAll(chosen []section, publishes bool) (failed error) {
	machine, parts := b.machine(), map[string]string{}
	setUp := b.setUp(machine)
	fmt.Print("# Measurements\n\n", setUp)
	for _, s := range chosen {
		var part strings.Builder
		b.page = io.MultiWriter(os.Stdout, &part)
		fmt.Printf("\n## %s\n", s.name)
		start := time.Now()
		err := s.measure(b)
		if name := b.partOf(s); err == nil && publishes && part.Len() > 0 {
			parts[name] = part.String()
			err = publish(checkout, name, fmt.Sprintf("%s\nMeasured apart, in %d rounds of %v: %s.", &part, b.rounds, b.slice, machine))
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", s.name, err))
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
		fmt.Fprintf(os.Stderr, "bench: %s took %.0f s\n", s.name, time.Since(start).Seconds())
	}
	if len(parts) == len(sections) && b.events == defaultEvents && failed == nil {
		parts["set-up"] = setUp
		for name, text := range parts {
			failed = errors.Join(failed, publish(checkout, name, text))
		}
	}
	return failed
}

// partOf keeps the figures of each length of log apart.
func (b *bench) partOf(s section) string {
	if s.name == "audit" && b.events != defaultEvents {
		return fmt.Sprint("audit-", b.events)
	}
	return s.name
}

func newRunDir(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	if inMemory(parent) {
		return "", fmt.Errorf("%s is in memory, where an fsync is free: name a folder on a disk with --dir", parent)
	}
	return os.MkdirTemp(parent, "run-")
}

func (b *bench) wants(row string) bool { return len(b.only) == 0 || slices.Contains(b.only, row) }

// skips reports whether err is that a program is not installed, which outside CI only leaves its rows out.
func skips(what string, err error) bool {
	missing := (errors.Is(err, exec.ErrNotFound) || errors.Is(err, pgtest.ErrMissing)) && os.Getenv("CI") == ""
	if missing {
		fmt.Fprintf(os.Stderr, "bench: leaving out %s: %v\n", what, err)
	}
	return missing
}
