package progress

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A screen is a terminal's text, in which a carriage return lets the last line be written over.
type screen struct {
	text   []byte
	column int
}

func (s *screen) Write(p []byte) (int, error) {
	for _, b := range p {
		switch at := strings.LastIndexByte(string(s.text), '\n') + 1 + s.column; {
		case b == '\r':
			s.column = 0
		case b == '\n':
			s.text, s.column = append(s.text[:at], b), 0
		case at < len(s.text):
			s.text[at], s.column = b, s.column+1
		default:
			s.text, s.column = append(s.text, b), s.column+1
		}
	}
	return len(p), nil
}

func TestTheLineFollowsTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		after := func(pause time.Duration, want string) {
			t.Helper()
			time.Sleep(pause)
			synctest.Wait()
			line.Lock()
			defer line.Unlock()
			if got := strings.TrimRight(string(s.text), " "); got != want {
				t.Errorf("the screen shows %q, not %q", got, want)
			}
		}
		unseen := Begin("before anyone looks")
		unseen.Of(2).Add(1)
		Show(&s, 40)
		defer Show(nil, 0)
		after(time.Second, "")
		unseen.End()

		verifying := Begin("verifying").Of(200)
		verifying.Add(50)
		after(patience-time.Millisecond, "")
		after(time.Second, "[1 s] verifying: 25%")
		copying := Begin("copying rows")
		copying.Add(1234567)
		after(time.Second, "[2 s] verifying: 25%; copying rows: 123")
		verifying.End()
		after(time.Second, "[1 s] copying rows: 1234567")
		fmt.Fprintln(Beside(&s), "a warning")
		after(time.Second, "a warning\n[2 s] copying rows: 1234567")
		copying.End()
		after(time.Second, "a warning\n")
	})
}
