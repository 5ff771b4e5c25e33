package audit

import (
	"context"
	"encoding/binary"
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
	c := census{db: db, search: newSearch(Filter{Since: start, Until: start.Add(time.Duration(n) * width)}), width: width, counts: make([]verdictCounts, n)}
	for part, err := range c.spans(db) {
		if err == nil {
			err = c.take(ctx, part)
		}
		if err != nil {
			return nil, err
		}
	}
	buckets := make([]Bucket, n)
	for i, counts := range c.counts {
		buckets[i] = Bucket{start.Add(time.Duration(i) * width), counts[0], counts[1], counts[2]}
	}
	return buckets, nil
}

// verdictCounts are of allow, review and deny.
type verdictCounts [3]int

// verdict returns a decision's place in verdictCounts.
func (d *digest) verdict() (place int, isDecision bool) {
	switch string(d.values[verdictField]) {
	case "allow":
	case "review":
		place = 1
	default:
		place = 2
	}
	return place, string(d.values[typeField]) == Decision
}

// A census counts decisions by time.
type census struct {
	*search
	db     *store.DB
	width  time.Duration
	counts []verdictCounts
}

// bucket returns the counts for a time, or nil if it is outside all.
func (c *census) bucket(at time.Time) *verdictCounts {
	if !c.overlaps(at, at) {
		return nil
	}
	return &c.counts[at.Sub(c.Since)/c.width]
}

// take counts a part of the log. It reads the events only of blocks that the index cannot count whole into one bucket.
func (c *census) take(ctx context.Context, part span) error {
	var unread []span
	err := c.db.Read(func(tx store.Tx) error {
		for row, err := range tx.Query(selectCounts, termsID(countsRow, 0)-1, part.from+blockSize-1, min(part.to, c.indexed)) {
			if err != nil {
				return err
			}
			seq, stored, counts := row.Int(0), row.Bytes(3), c.bucket(time.UnixMicro(row.Int(1)))
			if seq%blockSize != 0 || counts == nil || counts != c.bucket(time.UnixMicro(row.Int(2))) || len(stored) != 2*len(counts) {
				continue
			}
			for i := range counts {
				counts[i] += int(binary.LittleEndian.Uint16(stored[2*i:]))
			}
			unread, part.from = append(unread, span{part.from, seq - blockSize}), seq+1
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, rest := range append(unread, part) {
		for l, err := range links(ctx, c.db, rest, false) {
			if err != nil {
				return err
			}
			c.seen.read(l.body)
			if verdict, ok := c.seen.verdict(); ok {
				if counts := c.bucket(c.seen.when()); counts != nil {
					counts[verdict]++
				}
			}
		}
	}
	return nil
}

var selectCounts = fmt.Sprintf(`SELECT m.seq, m.earliest, m.latest, t.hashes FROM audit_waypoints m JOIN audit_terms t ON t.id = $1 + m.seq / %d
	WHERE m.seq BETWEEN $2 AND $3 ORDER BY m.seq`, blockSize)

// LastTime returns the time of the newest stored event, or the zero time.
func LastTime(tx store.Tx) (time.Time, error) {
	for row, err := range tx.Query("SELECT body FROM events ORDER BY seq DESC LIMIT 1") {
		if err != nil {
			return time.Time{}, err
		}
		var d digest
		d.read(row.Bytes(0))
		return d.when(), nil
	}
	return time.Time{}, nil
}
