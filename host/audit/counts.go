package audit

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Bucket counts the decisions of one span of time. A held call counts again when it goes on or is turned away.
type Bucket struct {
	Start  time.Time `json:"start"`
	Allow  int       `json:"allow"`
	Review int       `json:"review"`
	Deny   int       `json:"deny"`
}

const maxBuckets = 10_000

// Verdicts counts the decisions in n spans of the given width, the first of which begins at start.
func Verdicts(ctx context.Context, db *store.DB, start time.Time, width time.Duration, n int) ([]Bucket, error) {
	if width <= 0 || n < 1 || n > maxBuckets {
		return nil, fmt.Errorf("cannot count in %d spans of %s: ask for 1 to %d, of some length", n, width, maxBuckets)
	}
	buckets := make([]Bucket, n)
	for i := range buckets {
		buckets[i].Start = start.Add(time.Duration(i) * width)
	}
	for l, err := range matching(ctx, db, Filter{Type: Decision, Since: start, Newest: true}) {
		if err != nil {
			return nil, err
		}
		if i := timeOf(l.body).Sub(start) / width; i < time.Duration(n) {
			switch string(member(l.body, `,"verdict":"`)) {
			case "allow":
				buckets[i].Allow++
			case "review":
				buckets[i].Review++
			default:
				buckets[i].Deny++
			}
		}
	}
	return buckets, nil
}

// member cuts out a plain string that comes before any projection, which is many times faster than decoding the event.
func member(body []byte, opening string) []byte {
	_, rest, _ := bytes.Cut(body, []byte(opening))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return text
}

func timeOf(body []byte) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, string(member(body, `,"time":"`))) // an unreadable one is long ago
	return at
}

// LastTime returns the time of the newest stored event, or the zero time.
func LastTime(tx store.Tx) (time.Time, error) {
	for row, err := range tx.Query("SELECT body FROM events ORDER BY seq DESC LIMIT 1") {
		if err != nil {
			return time.Time{}, err
		}
		return timeOf(row.Bytes(0)), nil
	}
	return time.Time{}, nil
}
