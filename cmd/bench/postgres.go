package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

const maxReplicas = 3

// A fleet is the replicas of one store.
type fleet struct {
	row     string
	site    *site
	clients []*client
	ledgers []*ledger.Ledger // on another store, whose log nobody counts
}

func postgresSection(b *bench) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // keeps the load generator's collector off the cores
	if inMemory(os.TempDir()) {
		return errors.New("PostgreSQL's files would be in memory, where an fsync is free: set TMPDIR to a folder on a disk")
	}
	server, err := pgtest.Launch()
	if skips("the section postgres", err) {
		return nil
	} else if err != nil {
		return err
	}
	defer server.Close()
	var rows []string
	var trials []trial
	for replicas := range 1 + maxReplicas {
		f, newDatabase := &fleet{row: fmt.Sprint("postgres-", replicas)}, server.NewDatabase
		if replicas == 0 {
			f.row, replicas, newDatabase = "sqlite", 1, func() (string, error) { return "", nil }
		}
		defer func() { err = errors.Join(err, f.stop()) }()
		if err := f.start(b, replicas, newDatabase); err != nil {
			return fmt.Errorf("%s: %w", f.row, err)
		}
		for _, tool := range gatewayTools {
			w := newWorkload(tool.tool, project, 200)
			for _, inFlight := range []int{1, many} {
				trials = append(trials, trial{key{f.row, cellName(tool.name, "200B", inFlight)}, func(length time.Duration) (sample, error) {
					return together(len(f.clients), func(i int) (sample, error) { return f.clients[i].load(w, inFlight, length) })
				}})
			}
		}
		rows, trials = append(rows, f.row), append(trials, trial{key{f.row, "log"}, f.log})
	}
	r, err := b.race([]contender{relayed}, callJobs("read", wire.ReadTool)[:2], append(trials, trial{key{bareFsync, "write/200B/1"}, b.fsyncs})...)
	if err != nil {
		return err
	}
	var goals []goal
	for _, tool := range gatewayTools {
		r.printCalls(tool.name+"/200B", rows, "sqlite", "× sqlite")
		cell := cellName(tool.name, "200B", many)
		goals = append(goals, atLeast("Rate of "+tool.name+"s, postgres-1 ÷ sqlite", r.rate(key{"postgres-1", cell})/r.rate(key{"sqlite", cell}), 0.5))
	}
	b.publishTable("Store", append([]string{stdioFloor, bareFsync}, rows...),
		r.microseconds("Reads: p50, µs", "read/200B/1", 0.5), r.perSecond("Calls a second", "read/200B/32"),
		r.microseconds("Writes: p50, µs", "write/200B/1", 0.5), r.perSecond("Calls a second", "write/200B/32"),
		r.perSecond("The log alone: events a second", "log"))
	b.printGoals(goals...)
	return nil
}

func (f *fleet) start(b *bench, replicas int, newDatabase func() (string, error)) error {
	echo, echoErr := buildStandin("echo")
	policy, policyErr := buildGoGuest("prefix")
	calls, callsErr := newDatabase()
	bare, bareErr := newDatabase()
	keyFile := filepath.Join(b.dir, "key")
	if err := errors.Join(echoErr, policyErr, callsErr, bareErr, keys.Create(keyFile)); err != nil {
		return err
	}
	text := fmt.Sprintf("key_file = %q\n[servers.echo]\ncommand = %q\n%s", keyFile, echo, rule("prefix", policy, ""))
	if calls != "" {
		text = fmt.Sprintf("database = %q\n%s", calls, text)
	}
	for range replicas {
		s, err := b.newSiteOf(text)
		if err != nil {
			return err
		}
		c, err := b.dial(s.serve())
		if err != nil {
			return err
		}
		f.site, f.clients = s, append(f.clients, c)
		l, err := ledger.Create(context.Background(), config.Storage{State: filepath.Join(s.home, "bare"), Database: bare, KeyFile: keyFile})
		if err != nil {
			return err
		}
		f.ledgers = append(f.ledgers, l)
	}
	return nil
}

func (f *fleet) stop() (err error) {
	var all tally
	for _, c := range f.clients {
		err, all.echoed = errors.Join(err, c.close()), all.echoed+c.echoed
	}
	for _, l := range f.ledgers {
		err = errors.Join(err, l.Close())
	}
	if err != nil || f.site == nil {
		return err
	}
	return f.site.checkAudit(all)
}

func (f *fleet) log(length time.Duration) (sample, error) {
	return together(many*len(f.ledgers), func(i int) (sample, error) {
		return repeat(length, func() (time.Duration, error) {
			_, err := f.ledgers[i/many].Refuse(context.Background(), localCaller, "read", call.CodeRule)
			return 0, err
		})
	})
}
