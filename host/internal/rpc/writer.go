package rpc

import (
	"io"
	"runtime"
	"sync"
	"time"
)

const (
	// backlogLimit is how far the peer may fall behind before senders wait for it.
	backlogLimit = 1 << 20
	// crowdGap is less than a round trip, so a message that follows another this closely is one of a crowd.
	crowdGap = 40 * time.Microsecond
)

// A Writer sends messages from many goroutines. A lone sender writes at once;
// messages that arrive during a write go out together in the next.
type Writer struct {
	out io.Writer

	mu            sync.Mutex
	drained       sync.Cond
	queued, spare []byte
	writing       int // bytes that a sender is writing now
	wrote         time.Time
	crowded       bool // the last write held several messages
	err           error
}

// NewWriter returns a Writer on out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.drained.L = &w.mu
	return w
}

// Pace blocks while the peer is behind on reading.
func (w *Writer) Pace() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaitRoom()
}

func (w *Writer) awaitRoom() {
	for w.err == nil && w.writing+len(w.queued) > backlogLimit {
		w.drained.Wait()
	}
}

// Send writes a message as one line.
// An error means that the line did not go out whole; nil does not prove that it did.
func (w *Writer) Send(m Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.awaitRoom(); w.err != nil {
		return w.err
	}
	w.queued = append(m.AppendTo(w.queued), '\n')
	if w.writing > 0 {
		return nil
	}
	if own := len(w.queued); w.crowded || time.Since(w.wrote) < crowdGap {
		w.writing = own
		w.mu.Unlock()
		runtime.Gosched() // for the others to join, which spares this process and the peer a system call each
		w.mu.Lock()
		if w.crowded = len(w.queued) > own; w.crowded {
			w.flushAll()
			return nil // of several messages, some may have gone out whole
		}
	}
	err := w.flush()
	w.flushAll()
	return err
}

func (w *Writer) flushAll() {
	for w.err == nil && len(w.queued) > 0 {
		_ = w.flush() // other senders' lines: w.err tells whoever comes next
	}
}

func (w *Writer) flush() error {
	batch := w.queued
	w.queued, w.spare, w.writing = w.spare[:0], nil, len(batch)
	w.mu.Unlock()
	n, err := w.out.Write(batch)
	w.mu.Lock()
	if w.writing, w.err, w.wrote = 0, err, time.Now(); cap(batch) <= 4*backlogLimit {
		w.spare = batch
	}
	w.drained.Broadcast()
	if n >= len(batch)-1 {
		return nil // at the end of its input, a peer may act on a line that lacks only its newline
	}
	return err
}
