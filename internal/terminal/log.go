package terminal

import (
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// NewLog returns a log that never blocks, and a function that waits a moment for its last lines.
// Many clients never read a server's stderr, and a full pipe must not stop the gateway.
func NewLog(out io.Writer, level slog.Level) (*slog.Logger, func()) {
	q := &queue{lines: make(chan string, 1024)}
	flushed := make(chan struct{}, 1)
	go func() {
		for line := range q.lines {
			if dropped := q.dropped.Swap(0); dropped > 0 {
				fmt.Fprintf(out, "tollgate: %d log lines were dropped, because they came faster than they were read\n", dropped)
			}
			if line == "" {
				flushed <- struct{}{}
			} else {
				_, _ = io.WriteString(out, line) // there is nowhere else to report it
			}
		}
	}()
	return slog.New(slog.NewTextHandler(q, &slog.HandlerOptions{Level: level})), func() {
		go func() { q.lines <- "" }()
		select {
		case <-flushed:
		case <-time.After(250 * time.Millisecond):
		}
	}
}

type queue struct {
	lines   chan string
	dropped atomic.Int64
}

func (q *queue) Write(line []byte) (int, error) {
	select {
	case q.lines <- EscapeLines(string(line)):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}
