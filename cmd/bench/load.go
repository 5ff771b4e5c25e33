package main

import (
	"cmp"
	"fmt"
	"time"
)

// queue buffers a call and returns its id. Flush reports a failed write.
func (c *client) queue(w *workload) int {
	c.lastID++
	_, _ = c.out.Write(w.appendCall(c.out.AvailableBuffer(), "", c.listed[w.tool], c.lastID))
	return c.lastID
}

// call times one call, from its first byte out to its answer's last byte in.
// Answers to other calls go to other, if that is not nil.
func (c *client) call(w *workload, other func(answer) error) (time.Duration, error) {
	id := c.queue(w)
	start := time.Now()
	for {
		if err := c.out.Flush(); err != nil {
			return 0, err
		}
		a, err := c.receive()
		switch {
		case err != nil:
		case a.id == id:
			c.count(w)
			return a.arrived.Sub(start), w.check(a)
		case other == nil:
			err = errUnasked(a)
		default:
			err = other(a)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (t *tally) count(w *workload) {
	if w.deniedBy == "" {
		t.echoed++
	} else {
		t.denied++
	}
}

func errUnasked(a answer) error { return fmt.Errorf("no call waits for the answer %.300s", a.line) }

// refuse makes a call that the given rule must deny.
func (c *client) refuse(tool, path, text, rule string) error {
	c.allow(0)
	result, err := c.ask("tools/call", callParams("", tool, path, text))
	if err != nil {
		return err
	}
	c.denied++
	return checkDenied(result, "rule", rule)
}

// load keeps a number of calls in flight for a time.
func (c *client) load(w *workload, inFlight int, length time.Duration) (s sample, err error) {
	c.allow(length)
	before := cpuTime(c.cmd.Process.Pid)
	if inFlight == 1 {
		s, err = repeat(length, func() (time.Duration, error) { return c.call(w, nil) })
	} else {
		s, err = c.flood(w, inFlight, length)
	}
	s.cpu, s.megabytes = cpuTime(c.cmd.Process.Pid)-before, peakMegabytes(c.cmd.Process.Pid)
	return s, err
}

// flood sends a call for each answer, and counts until the last answer is in.
// Writing has its own goroutine, since a contender may not read on until its answers have been taken.
func (c *client) flood(w *workload, inFlight int, length time.Duration) (s sample, err error) {
	turns, written := make(chan struct{}, inFlight), make(chan error)
	waiting, id := map[int]bool{}, c.lastID
	send := func() {
		id++ // as queue counts
		waiting[id] = true
		turns <- struct{}{}
	}
	start := time.Now()
	go func() {
		for range turns {
			if c.queue(w); len(turns) == 0 || c.out.Buffered() > 64<<10 {
				_ = c.out.Flush() // the last Flush repeats an error
			}
		}
		written <- c.out.Flush()
	}()
	defer func() {
		close(turns)
		if err != nil {
			_ = c.pipes[0].SetDeadline(start) // frees the writer, now that nobody reads
		}
		err = cmp.Or(err, <-written)
	}()
	for range inFlight {
		send()
	}
	for len(waiting) > 0 {
		a, err := c.receive()
		if err != nil {
			return s, err
		}
		if !waiting[a.id] {
			return s, errUnasked(a)
		}
		if err := w.check(a); err != nil {
			return s, err
		}
		delete(waiting, a.id)
		s.calls++
		c.count(w)
		if s.elapsed = a.arrived.Sub(start); s.elapsed < length {
			send()
		}
	}
	return s, nil
}
