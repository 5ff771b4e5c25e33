package store

import (
	"context"
	"time"
)

const (
	channel = "tollgate"
	// quiet is how long a listener goes without word before it asks whether the server is still there.
	quiet  = 5 * time.Second
	redial = 250 * time.Millisecond
)

func (p *postgres) Listen(ctx context.Context, heard func(missed bool)) {
	for ctx.Err() == nil {
		if s, err := dial(ctx, p.config); err == nil {
			s.listen(ctx, heard)
			s.close()
		}
		select {
		case <-time.After(redial):
		case <-ctx.Done():
		}
	}
}

func (s *session) listen(ctx context.Context, heard func(missed bool)) {
	s.queue("LISTEN " + channel)
	for missed := true; s.send(nil) == nil; missed = false {
		heard(missed) // a notice may have come during the send, too
		for s.await(ctx) {
			heard(false)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// await reports whether a notice came before the line had been quiet for too long, or failed.
func (s *session) await(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	s.expect()
	return s.conn.WaitForNotification(ctx) == nil
}
