//go:build linux

package faults

import (
	"testing"
	"time"
)

// withMovableClock adds the duration in the file "clock" to the time that the ledger goes by.
var withMovableClock = patched(patch{"host/ledger/clock.go", "\n)\n\n// clockSlack", `
	"os"
)

func init() {
	wallClock = func() time.Time {
		text, _ := os.ReadFile("clock")
		offset, _ := time.ParseDuration(string(text))
		return time.Now().Add(offset)
	}
}

// clockSlack`})

// The jumps pass a lease, an approval's life and a request's, but not the day for which an idempotency key holds.
func TestClockJumps(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.build, s.rewound = withMovableClock, true
		s.start()
		offsets := []time.Duration{5 * time.Hour, 0, -time.Hour, -time.Hour - time.Second, 6 * time.Minute, 20 * time.Minute}
		for i := range size(4, 40) {
			if i >= len(offsets) {
				i = s.rand.IntN(len(offsets))
			}
			s.pause(100 * time.Millisecond)
			s.put("clock", offsets[i].String())
			s.awaitService()
		}
		s.conclude()
		if s.events("--type", "clock_set_back") == nil {
			t.Error("the log shows no jump, so the clock may not have moved")
		}
	})
}
