// Package watch tells when files have changed and come to rest.
//
// It looks at the files instead of asking the system for events. That follows an editor's rename, a swapped link, a
// folder that is made anew and a network mount all alike, and many gateways cannot use up a user's inotify instances.
package watch

import (
	"context"
	"io/fs"
	"iter"
	"maps"
	"os"
	"time"
)

// interval is the time between looks. A file must be unchanged for one, so that a half-written one is passed over.
const interval = 150 * time.Millisecond

// clockTick is how far the time on a file may lag behind the clock.
const clockTick = 20 * time.Millisecond

// Changes yields each time that any of the files has changed since Changes was called or last yielded, until ctx ends.
// The list may change too: a file that joins it counts as changed if it was written after that moment.
// A file that has already been read needs an earlier Sighting, from before the reading.
func Changes(ctx context.Context, files func() []string, earlier ...Sighting) iter.Seq[struct{}] {
	since, known := time.Now(), Look(files()...)
	for _, sighting := range earlier {
		maps.Copy(known, sighting)
	}
	return func(yield func(struct{}) bool) {
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for previous := known; ; {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			now := Look(files()...)
			if maps.EqualFunc(now, previous, same) {
				if now.differs(known, since) {
					if since = time.Now(); !yield(struct{}{}) {
						return
					}
				}
				known = now
			}
			previous = now
		}
	}
}

// A Sighting is how files were at one moment. It has nil for one that was not there.
type Sighting map[string]fs.FileInfo

// Look returns how files are now.
func Look(files ...string) Sighting {
	s := Sighting{}
	for _, file := range files {
		s[file], _ = os.Stat(file)
	}
	return s
}

func (s Sighting) differs(known Sighting, since time.Time) bool {
	for file, info := range s {
		if before, ok := known[file]; ok && !same(info, before) || !ok && info != nil && info.ModTime().After(since.Add(-clockTick)) {
			return true
		}
	}
	return false
}

func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
