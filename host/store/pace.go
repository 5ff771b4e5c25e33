package store

import "time"

// SQLite's lock has no queue: those who want it poll, and find it only if it is sometimes free.
const (
	// restShare makes a writer leave the lock free for a twentieth of the time that it held it.
	restShare = 20
	// longRest is longer than any pause between two polls.
	longRest = 2 * time.Millisecond
)

// A pace keeps one writer from starving others. The gaps between its transactions are nearly always rest enough.
type pace struct {
	owed  time.Duration
	freed time.Time
}

func (p *pace) rest() {
	if p.owed = max(0, p.owed-time.Since(p.freed)); p.owed >= longRest {
		time.Sleep(p.owed)
		p.owed = 0
	}
}

func (p *pace) held(since time.Time) {
	p.freed = time.Now()
	p.owed += p.freed.Sub(since) / restShare
}
