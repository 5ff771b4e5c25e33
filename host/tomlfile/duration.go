package tomlfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Day is the unit "d": 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// ParseDuration reads a length of time that is not negative, which may be in whole days, such as "90d".
func ParseDuration(text string) (time.Duration, bool) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 32)
		return time.Duration(days) * Day, err == nil && days <= uint64(math.MaxInt64/Day)
	}
	length, err := time.ParseDuration(text)
	return length, err == nil && length >= 0
}
