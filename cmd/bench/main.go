// Bench measures tollgate beside its peers, and prints Markdown. A wrong answer fails it; a missed goal does not.
// It is a module of its own, so that the peers stay out of the product's dependencies. Run it from its folder.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/pflag"
)

const usage = `Usage: go run . [decide] [gateway] [http] [rules] [across] [replay] [audit] [review] [start] [postgres] [flags]

With no section, all run.

  go run . --quick
  go run . decide --only tollgate-go,cel-go --cell 150B
  go run . gateway --only tollgate --cell read/200B/32 --env GOGC=400
  go run . gateway --rival 'other=other-gateway -- {upstream}'
  go run . http --http-rival 'other=other-gateway --listen 127.0.0.1:{port} -- {upstream}'
  go run . rules --cell list
  go run . audit --events 10000000

`

var sections = map[string]func(*bench) error{
	"decide": decideSection, "gateway": gatewaySection, "http": httpSection, "rules": rulesSection, "review": reviewSection, "start": startSection,
	"postgres": postgresSection,
	"across":   acrossSection, "replay": replaySection, "audit": auditSection,
}

// A bench is one run's options and folder.
type bench struct {
	rounds        int
	events        int64
	slice         time.Duration
	only          []string
	cell          *regexp.Regexp
	rivals, env   []string
	httpRivals    []string
	tollgate, dir string
	verbose       bool
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	var b bench
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage, flags.FlagUsages()) }
	quick := flags.Bool("quick", false, "one short round, which checks the answers but gives no useful figures")
	flags.IntVar(&b.rounds, "rounds", 9, "how many turns each contender gets in each cell")
	flags.DurationVar(&b.slice, "time", 200*time.Millisecond, "the length of a turn")
	flags.Int64Var(&b.events, "events", 1_000_000, "the length of the log in the section audit; ten million take about 4 GB of disk")
	flags.StringSliceVar(&b.only, "only", nil, "measure only the rows with these `NAMES`")
	cell := flags.String("cell", "", "measure only the cells that match `REGEXP`")
	flags.StringArrayVar(&b.rivals, "rival", nil, "add a gateway as `NAME=COMMAND`: sh execs it, with {upstream} for the echo server's path")
	flags.StringArrayVar(&b.httpRivals, "http-rival", nil, "the same for the section http: `NAME=COMMAND` must serve /mcp at 127.0.0.1:{port}")
	flags.StringVar(&b.tollgate, "tollgate", "", "measure the binary at `PATH`, and build none")
	flags.StringArrayVar(&b.env, "env", nil, "give tollgate the variable `NAME=VALUE`")
	parent := flags.String("dir", workDir, "put configs and state under `DIR`, which must be on a disk")
	keep := flags.Bool("keep", false, "keep the configs and state")
	flags.BoolVarP(&b.verbose, "verbose", "v", false, "show the contenders' stderr")
	_ = flags.Parse(args) // exits on an error

	if *quick {
		b.rounds, b.slice = 1, 30*time.Millisecond
		b.events = 5000
	}
	if b.rounds < 1 || b.slice <= 0 {
		return errors.New("--rounds and --time must be above zero")
	}
	if b.cell, err = regexp.Compile(*cell); err != nil {
		return fmt.Errorf("--cell: %w", err)
	}
	names := flags.Args()
	if len(names) == 0 {
		names = []string{"decide", "gateway", "http", "rules", "across", "replay", "audit", "review", "start", "postgres"}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return sections[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no section %q: name decide, gateway, http, rules, across, review, start or postgres", names[i])
	}
	if b.dir, err = newRunDir(*parent); err != nil {
		return err
	}
	if *keep {
		fmt.Fprintln(os.Stderr, "bench: keeping", b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	b.printHeader()
	for _, name := range names {
		if err := sections[name](&b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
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
