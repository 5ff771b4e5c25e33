// Package progress tells a person at a terminal what tollgate is busy with, on one line that is gone once the work ends.
// Until [Show] is called it does nothing, so a program that embeds the gateway never prints.
package progress

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience keeps quick work from flickering.
	patience = 500 * time.Millisecond
	redraw   = 200 * time.Millisecond
)

// line is the process's one line of progress.
var line struct {
	sync.Mutex
	out   io.Writer
	width int
	steps []*Step
	drawn int // columns
}

// Show draws all later steps on a terminal of this width.
func Show(terminal io.Writer, width int) {
	line.Lock()
	defer line.Unlock()
	line.out, line.width = terminal, width
}

// A Step is one piece of long work. Its methods do nothing if it is nil.
type Step struct {
	what        string
	began       time.Time
	done, total atomic.Int64
}

// Begin starts a step, which the caller must end. What is tollgate's own text, and never an agent's or a server's.
func Begin(what string) *Step {
	line.Lock()
	defer line.Unlock()
	if line.out == nil {
		return nil
	}
	s := &Step{what: what, began: time.Now()}
	line.steps = append(line.steps, s)
	time.AfterFunc(patience, s.tick)
	return s
}

// Of gives the count at which the step is complete. The step then shows a percentage in place of its count.
func (s *Step) Of(total int64) *Step {
	if s != nil {
		s.total.Store(total)
	}
	return s
}

// Add counts n more things as done.
func (s *Step) Add(n int64) {
	if s != nil {
		s.done.Add(n)
	}
}

// End takes the step off the terminal.
func (s *Step) End() {
	if s == nil {
		return
	}
	line.Lock()
	defer line.Unlock()
	line.steps = slices.DeleteFunc(line.steps, func(other *Step) bool { return other == s })
	erase()
}

func (s *Step) String() string {
	switch done, total := s.done.Load(), s.total.Load(); {
	case total > 0:
		return fmt.Sprintf("%s: %d%%", s.what, min(100*done/total, 100))
	case done > 0:
		return fmt.Sprintf("%s: %d", s.what, done)
	}
	return s.what
}

func (s *Step) tick() {
	line.Lock()
	defer line.Unlock()
	if !slices.Contains(line.steps, s) {
		return
	}
	time.AfterFunc(redraw, s.tick)
	if s != line.steps[0] {
		return // the oldest draws them all
	}
	var parts []string
	for _, step := range line.steps {
		if text := step.String(); !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	// A line that wrapped could not be erased.
	text := fmt.Sprintf("%.*s", line.width-1, fmt.Sprintf("[%d s] %s", time.Since(s.began)/time.Second, strings.Join(parts, "; ")))
	fmt.Fprintf(line.out, "\r%-*s", line.drawn, text)
	line.drawn = max(line.drawn, len(text))
}

// erase uses no escape sequence, which some terminals would show.
func erase() {
	if line.drawn > 0 {
		fmt.Fprintf(line.out, "\r%*s\r", line.drawn, "")
		line.drawn = 0
	}
}

// Beside returns a writer for other text that may reach the same terminal while a step is shown.
func Beside(out io.Writer) io.Writer { return beside{out} }

type beside struct{ io.Writer }

func (b beside) Write(text []byte) (int, error) {
	line.Lock()
	erase()
	line.Unlock() // first, since a write to a full pipe never ends
	return b.Writer.Write(text)
}
