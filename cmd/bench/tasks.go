package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// An observation is one run of a command, a request or a page.
type observation struct {
	took, cpu time.Duration
	megabytes float64 // the peak of the process that did the work
	out       []byte
}

// observe fails unless the command succeeds and prints want.
func observe(cmd *exec.Cmd, want string) (o observation, err error) {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return o, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(3 * time.Millisecond):
			if peak := peakMegabytes(cmd.Process.Pid); peak > o.megabytes {
				o.megabytes = peak
			}
		}
	}
	o.took, o.cpu, o.out = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), out.Bytes()
	if err != nil {
		return o, fmt.Errorf("%s: %w: %.300s", cmd.Args[1:], err, o.out)
	}
	return o.holding(want, 0)
}

// holding fails unless the output has want just so many times, or with 0 at all.
func (o observation) holding(want string, times int) (observation, error) {
	if found := bytes.Count(o.out, []byte(want)); found == 0 || times > 0 && found != times {
		return o, fmt.Errorf("%.100q is %d times in %.300q", want, found, o.out)
	}
	return o, nil
}

// observed makes turns of one run after another.
func observed(run func() (observation, error)) func(time.Duration) (sample, error) {
	return func(length time.Duration) (sample, error) {
		var all observation
		s, err := repeat(length, func() (time.Duration, error) {
			o, err := run()
			all.cpu, all.megabytes = all.cpu+o.cpu, max(all.megabytes, o.megabytes)
			return o.took, err
		})
		s.cpu, s.megabytes = all.cpu, all.megabytes
		return s, err
	}
}

// A task is one thing that a user asks for. It checks its answer.
type task struct {
	point
	run func() (observation, error)
}

// measureTasks publishes each task beside the floor, which is given the task's own output, and returns the goals for growth.
func (b *bench) measureTasks(cell string, tasks []task, floorName string, floor func(t task, out []byte) (observation, error)) ([]goal, error) {
	var points []point
	var trials []trial
	for _, t := range tasks {
		at := cell + "/" + t.name
		var out []byte
		run := func() (observation, error) {
			o, err := t.run()
			out = o.out
			return o, err
		}
		bare := func() (observation, error) {
			if out == nil { // in a run of only the floor
				if _, err := run(); err != nil {
					return observation{}, err
				}
			}
			return floor(t, out)
		}
		points, trials = append(points, t.point), append(trials, trial{key{"tollgate", at}, observed(run)}, trial{key{floorName, at}, observed(bare)})
	}
	r, err := b.interleave(trials)
	if err != nil {
		return nil, err
	}
	ms := across(cell, []string{"tollgate", floorName}, func(k key) float64 { return r.p50(k) / 1000 })
	peak := across(cell, []string{"tollgate"}, r.megabytes)[0]
	b.publishTable("p50 in ms, "+cell, labels(points), ms[0], ms[1],
		column{"× the floor", func(row string) float64 { return ms[0].figure(row) / ms[1].figure(row) }}, column{"Peak RSS, MB", peak.figure})
	ms[0].title, peak.title = cell, cell
	return append(b.growth("p50", points, ms[0]), b.growth("peak RSS", points, peak)...), nil
}
