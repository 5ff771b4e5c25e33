package terminal

import (
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// Output is the key of a log's attribute that quotes another program, and so may hold an argument or a secret.
// A log in JSON is meant to be collected, and has only its length.
const Output = "output"

// NewLog returns a log that never blocks, and a function that waits a moment for its last lines.
// Many clients never read a server's stderr, and a full pipe must not stop the gateway.
func NewLog(out io.Writer, level slog.Level, asJSON bool) (*slog.Logger, func()) {
	q := &queue{lines: make(chan string, 1024)}
	handler := func(out io.Writer) slog.Handler {
		if asJSON {
			return slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: withholdOutput})
		}
		return slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})
	}
	flushed := make(chan struct{}, 1)
	go func() {
		for line := range q.lines {
			if dropped := q.dropped.Swap(0); dropped > 0 {
				slog.New(handler(out)).Warn("log lines were dropped, because they came faster than they were read", "lines", dropped)
			}
			if line == "" {
				flushed <- struct{}{}
			} else {
				_, _ = io.WriteString(out, line) // there is nowhere else to report it
			}
		}
	}()
	return slog.New(handler(q)), func() {
		go func() { q.lines <- "" }()
		select {
		case <-flushed:
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func withholdOutput(_ []string, a slog.Attr) slog.Attr {
	if a.Key == Output {
		return slog.Int(Output+"_bytes", len(a.Value.String()))
	}
	return a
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
