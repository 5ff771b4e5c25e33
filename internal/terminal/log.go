package terminal

import (
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// Output is a log's attribute that quotes a server, and so may hold an argument or a secret.
// Every handler gets only its length, but that of a log with ShowOutput.
func Output(text string) slog.Attr { return slog.Any("output", withheld{text}) }

type withheld struct{ text string }

func (w withheld) String() string {
	return fmt.Sprintf("%d bytes withheld: see `tollgate check`, or serve with --log-output", len(w.text))
}

func (w withheld) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

func showOutput(_ []string, a slog.Attr) slog.Attr {
	if w, ok := a.Value.Any().(withheld); ok {
		return slog.String(a.Key, w.text)
	}
	return a
}

// LogOptions adjusts NewLog.
type LogOptions struct{ JSON, ShowOutput bool }

// NewLog returns a log that never blocks, and a function that waits a moment for its last lines.
// Many clients never read a server's stderr, and a full pipe must not stop the gateway.
func NewLog(out io.Writer, level slog.Level, options LogOptions) (*slog.Logger, func()) {
	q := &queue{lines: make(chan string, 1024)}
	shared := &slog.HandlerOptions{Level: level}
	if options.ShowOutput {
		shared.ReplaceAttr = showOutput
	}
	handler := func(out io.Writer) slog.Handler {
		if options.JSON {
			return slog.NewJSONHandler(out, shared)
		}
		return slog.NewTextHandler(out, shared)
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
