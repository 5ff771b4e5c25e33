package ledger

import (
	"context"
	"sync"
	"time"
)

// Held outcomes are written after outcomeDelay, or when there are outcomeBatch of them, so that no batch holds up calls for long.
const (
	outcomeDelay = 50 * time.Millisecond
	outcomeBatch = 256
)

// outcomes are those that wait to be written, off the path of their calls.
type outcomes struct {
	sync.Mutex
	held        []outcome
	first, full chan struct{}
}

func (q *outcomes) hold(more ...outcome) {
	q.Lock()
	defer q.Unlock()
	before := len(q.held)
	q.held = append(q.held, more...)
	if before == 0 {
		signal(q.first)
	}
	if before < outcomeBatch && len(q.held) >= outcomeBatch {
		signal(q.full)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *Ledger) writeOutcomesLazily(ctx context.Context) {
	for {
		select {
		case <-l.outcomes.first:
		case <-ctx.Done():
			return
		}
		select {
		case <-l.outcomes.full:
		case <-time.After(outcomeDelay):
		case <-ctx.Done():
			return
		}
		if l.writeOutcomes(false) != nil {
			time.Sleep(outcomeDelay) // they are held again, and a store that is down is no reason to spin
		}
	}
}

// WriteOutcomes records at once the outcomes that would otherwise wait for a batch.
func (l *Ledger) WriteOutcomes() error { return l.writeOutcomes(false) }

func (l *Ledger) writeOutcomes(flush bool) error {
	l.outcomes.Lock()
	batch := l.outcomes.held
	l.outcomes.held = make([]outcome, 0, min(len(batch), 2*outcomeBatch))
	l.outcomes.Unlock()
	err := l.write(func(x *txn) error {
		if flush {
			x.Tx.Flush()
		}
		for _, o := range batch {
			if err := x.finish(o); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		l.holdUnlessCommitted(err, batch...)
	}
	return err
}
