// Package replay records calls, and judges them again under other rules.
//
// A record holds all that the rules' decision was a function of, so the same rules give the same verdict. Replay starts
// no server, runs nothing and looks nothing up: a verdict that rests on something unrecorded is reported as undecided.
package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

// DefaultListed is how many calls a report lists, unless the options say.
const DefaultListed = 100

// Options adjusts Run. The zero value replays every recorded call, and reports nothing of its arguments.
type Options struct {
	// Since leaves out older calls.
	Since time.Time
	// Listed bounds each of the report's lists of calls. Its counts are never cut short.
	Listed int
	// Arguments adds to each listed call its arguments and the new rules' reason. Only a reviewer may see those.
	Arguments bool
	// Gone names the servers that the new rules' config no longer has.
	Gone []string
	// Callers holds the principals whose scopes or groups that config changes. Others keep those that were recorded.
	Callers map[string]*call.Caller
}

// Run judges the recorded calls by rules, on all cores, and reports the verdicts that differ from the recorded ones.
func Run(ctx context.Context, l *ledger.Ledger, rules *policy.Set, options Options) (*Report, error) {
	if options.Listed <= 0 {
		options.Listed = DefaultListed
	}
	batches, judges := make(chan []byte), make([]*judge, runtime.GOMAXPROCS(0))
	replaying := progress.Begin("replaying calls")
	defer replaying.End()
	var working sync.WaitGroup
	for i := range judges {
		j := newJudge(rules, options)
		judges[i] = j
		working.Go(func() {
			for batch := range batches {
				before := j.report.Calls
				if readBatch(batch, func(r *Record) { j.replay(ctx, r) }) != nil {
					j.report.Damaged++
				}
				replaying.Add(int64(j.report.Calls - before))
			}
		})
	}
	report := new(Report)
	damaged, err := l.Recordings(ctx, func(batch []byte) { batches <- batch })
	close(batches)
	working.Wait()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	report.Damaged = damaged
	for _, j := range judges {
		report.merge(&j.report)
	}
	report.finish(options.Listed)
	return report, nil
}

// Find returns the record of the call that has this id in the audit log.
func Find(ctx context.Context, l *ledger.Ledger, id string) (found *Record, err error) {
	_, err = l.Recordings(ctx, func(batch []byte) {
		_ = readBatch(batch, func(r *Record) { // what cannot be read is not found
			if r.ID == id {
				found = new(*r)
			}
		})
	})
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, fmt.Errorf("no call is recorded as %.40q: use an id from `tollgate audit replay`, or the `call` of a recent event", id)
	case found.TooLarge:
		return nil, fmt.Errorf("call %s was over the limit of %d MiB, so its arguments were not recorded: write its case by hand", id, MaxRecord>>20)
	}
	return found, nil
}

// Replacing prepares a replay under next, as if that had taken the place of the config that recorded:
// it gets the same store and own files, and o learns which servers and principals differ.
func (o *Options) Replacing(current, next *config.Config) {
	next.Storage, next.Protect = current.Storage, append(next.Protect, current.Path)
	for _, server := range current.Servers {
		if !slices.ContainsFunc(next.Servers, func(s *config.Server) bool { return s.Name == server.Name }) {
			o.Gone = append(o.Gone, server.Name)
		}
	}
	o.Callers = map[string]*call.Caller{}
	for _, cfg := range []*config.Config{current, next} {
		for name := range cfg.Principals {
			was, is := current.Principals[name], next.Principals[name]
			if !slices.Equal(was.Scopes, is.Scopes) || !slices.Equal(was.Groups, is.Groups) {
				o.Callers[name] = call.NewCaller(name, is.Scopes, is.Groups, "")
			}
		}
	}
}
