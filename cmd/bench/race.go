package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// A caller keeps a number of calls in flight for a time, on any transport.
type caller interface {
	load(w *workload, inFlight int, length time.Duration) (sample, error)
}

// A job is a cell of calls.
type job struct {
	cell     string
	work     *workload
	inFlight int
}

// race starts the contenders, gives every job to each in turn, and stops them. Other trials take their turns too.
func (b *bench) race(contenders []contender, jobs []job, others ...trial) (_ results, err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // keeps the load generator's collector off the cores
	echo, err := buildStandin("echo")
	if err != nil {
		return nil, err
	}
	callers := map[string]caller{}
	for _, contender := range contenders {
		if !b.wants(contender.name) {
			continue
		}
		c, stop, startErr := contender.start(b, echo)
		if startErr != nil {
			return nil, fmt.Errorf("%s: %w", contender.name, startErr)
		}
		defer func() { err = errors.Join(err, stop()) }()
		callers[contender.name] = c
	}
	var trials []trial
	for _, j := range jobs {
		for _, row := range names(contenders) {
			trials = append(trials, trial{key{row, j.cell}, func(length time.Duration) (sample, error) { return callers[row].load(j.work, j.inFlight, length) }})
		}
	}
	return b.interleave(append(trials, others...))
}

func names(contenders []contender) (rows []string) {
	for _, c := range contenders {
		rows = append(rows, c.name)
	}
	return rows
}

// callJobs are a tool's calls of each size, with one in flight and with many.
func callJobs(name, tool string) (jobs []job) {
	for _, s := range gatewaySizes {
		w := newWorkload(tool, project, s.bytes)
		jobs = append(jobs, job{cellName(name, s.name, 1), w, 1}, job{cellName(name, s.name, many), w, many})
	}
	return jobs
}

func cellName(tool, size string, inFlight int) string {
	return fmt.Sprintf("%s/%s/%d", tool, size, inFlight)
}

// prepared gives a contender some work before it is measured.
func prepared(start starter, prepare func(*bench, caller) error) starter {
	return func(b *bench, echo string) (caller, func() error, error) {
		c, stop, err := start(b, echo)
		if err != nil {
			return nil, nil, err
		}
		if err := prepare(b, c); err != nil {
			return nil, nil, errors.Join(err, stop())
		}
		return c, stop, nil
	}
}

// adapted changes how a contender takes its loads.
func adapted(c contender, load func(c caller, w *workload, inFlight int, length time.Duration) (sample, error)) contender {
	return contender{c.name, func(b *bench, echo string) (caller, func() error, error) {
		inner, stop, err := c.start(b, echo)
		return callerFunc(func(w *workload, inFlight int, length time.Duration) (sample, error) {
			return load(inner, w, inFlight, length)
		}), stop, err
	}}
}

type callerFunc func(w *workload, inFlight int, length time.Duration) (sample, error)

func (f callerFunc) load(w *workload, inFlight int, length time.Duration) (sample, error) {
	return f(w, inFlight, length)
}
