package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A key names what is measured: a contender, and the cell of work that it is given.
type key struct{ row, cell string }

// A trial works for about the time that it is given, at least once, and fails on a wrong answer.
type trial struct {
	key
	run func(time.Duration) (sample, error)
}

// A sample is one turn of a trial.
type sample struct {
	calls        int
	elapsed, cpu time.Duration
	latencies    []time.Duration
	megabytes    float64
}

// results holds every turn. A figure that was not measured is NaN, and so is all that is worked out from it.
type results map[key][]sample

// interleave gives each trial one turn a round, so that noise reaches all alike.
func (b *bench) interleave(trials []trial) (results, error) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return !b.wants(t.row) || !b.cell.MatchString(t.cell) })
	if len(trials) == 0 {
		return nil, errors.New("--only and --cell leave nothing to measure: --quick shows the names of all rows and cells")
	}
	all, spent := results{}, map[key]time.Duration{}
	for round := range b.warmRounds + b.rounds {
		for _, t := range trials {
			if b.enough > 0 && spent[t.key] > b.enough {
				continue
			}
			runtime.GC() // no trial pays for another's garbage
			s, err := t.run(b.slice)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", t.row, t.cell, err)
			}
			if round >= b.warmRounds {
				all[t.key], spent[t.key] = append(all[t.key], s), spent[t.key]+s.elapsed
			}
		}
		slices.Reverse(trials) // nor does one always follow the same other
	}
	return all, nil
}

// slowCell is enough for a cell whose one step outlasts its turn.
const slowCell = time.Second

// brief is for sections with many cells: a turn is cut to a share, and a slow cell gets fewer turns.
func (b *bench) brief(share, enough time.Duration) *bench {
	brief := *b
	brief.slice, brief.enough = b.slice/share, enough
	return &brief
}

// A part of a section measures one cell, prints its table and returns its goals.
type part struct {
	cell    string
	measure func(b *bench, echo string) ([]goal, error)
}

func (b *bench) measureParts(parts ...part) error {
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	var goals []goal
	var cells []string
	measured := false
	for _, p := range parts {
		if cells = append(cells, p.cell); b.cell.MatchString(p.cell) || strings.HasPrefix(b.cell.String(), p.cell+"/") {
			measured = true
			found, err := p.measure(b, echo)
			if err != nil {
				return fmt.Errorf("%s: %w", p.cell, err)
			}
			goals = append(goals, found...)
		}
	}
	if !measured {
		return fmt.Errorf("--cell leaves nothing to measure: name one of %s", strings.Join(cells, ", "))
	}
	b.printGoals(goals...)
	return nil
}

// repeat times one step after another.
func repeat(length time.Duration, step func() (time.Duration, error)) (s sample, err error) {
	for start := time.Now(); s.elapsed < length; s.elapsed = time.Since(start) {
		latency, err := step()
		if err != nil {
			return s, err
		}
		s.calls++
		s.latencies = append(s.latencies, latency)
	}
	return s, nil
}

// timed makes a step of work that has nothing to prepare or check.
func timed(work func() error) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		start := time.Now()
		err := work()
		return time.Since(start), err
	}
}

// together runs n loads side by side, and adds them up.
func together(n int, load func(i int) (sample, error)) (sum sample, _ error) {
	samples, errs := make([]sample, n), make([]error, n)
	var all sync.WaitGroup
	start := time.Now()
	for i := range n {
		all.Go(func() { samples[i], errs[i] = load(i) })
	}
	all.Wait()
	sum.elapsed = time.Since(start)
	for _, s := range samples {
		sum.calls, sum.cpu, sum.latencies = sum.calls+s.calls, sum.cpu+s.cpu, append(sum.latencies, s.latencies...)
	}
	return sum, cmp.Or(errs...)
}

func (r results) p50(k key) float64 { return r.latency(k, 0.5) }

// megabytes is the memory of the median turn.
func (r results) megabytes(k key) float64 {
	return r.median(k, func(s sample) float64 { return cmp.Or(s.megabytes, math.NaN()) })
}

// latency is a quantile over the calls of all turns, in µs.
func (r results) latency(k key, q float64) float64 {
	var all []float64
	for _, s := range r[k] {
		for _, latency := range s.latencies {
			all = append(all, micros(latency))
		}
	}
	return quantile(all, q)
}

// rate is the calls a second of the median turn.
func (r results) rate(k key) float64 {
	return r.median(k, func(s sample) float64 { return float64(s.calls) / s.elapsed.Seconds() })
}

// cpu is the contender's CPU time for a call in the median turn, in µs.
func (r results) cpu(k key) float64 {
	return r.median(k, func(s sample) float64 {
		if s.cpu == 0 {
			return math.NaN()
		}
		return micros(s.cpu) / float64(s.calls)
	})
}

func (r results) median(k key, figure func(sample) float64) float64 {
	var all []float64
	for _, s := range r[k] {
		all = append(all, figure(s))
	}
	return quantile(all, 0.5)
}

// quantile is by nearest rank.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[int(math.Ceil(q*float64(len(values))))-1]
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
