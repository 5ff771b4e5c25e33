package upstream

import (
	"context"
	"fmt"
	"time"
)

// ErrNewLogin is a transport's word that its login was replaced or removed, and that it has sent nothing.
// A session belongs to the login that began it, so a new one begins.
var ErrNewLogin = fmt.Errorf("%w, since the login has changed", errSessionGone)

// A LoginError is a transport's word that a person must log in. It comes inside a NotSentError.
type LoginError struct {
	Message string
	// Mended reports whether somebody has logged in since.
	Mended func() bool
}

func (e *LoginError) Error() string { return e.Message }

// startAfterLogin cuts the pause before the next start short, if a login is made during it.
func (s *slot) startAfterLogin(refusal *LoginError) {
	ctx, done := context.WithTimeout(s.executor.ctx, longestPause)
	defer done()
	for sleep(ctx, time.Second) {
		if !refusal.Mended() {
			continue
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pause = 0; s.life != nil && time.Until(s.life.startAt) > restartWait { // calls may be waiting for a nearer one
			s.end(nil)
			s.begin(nil)
		}
		return
	}
}
