package tomlfile

import (
	"testing"
	"time"
)

func TestALengthOfTimeMayBeInDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1h30m": 90 * time.Minute, "0": 0} {
		if got, ok := ParseDuration(text); !ok || got != want {
			t.Errorf("%s is %v (%t), want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "d", "7", "-1d", "-1h", "1.5d", "1d2h", "1w", "106752d"} {
		if got, ok := ParseDuration(text); ok {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
