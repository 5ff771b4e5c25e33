package upstream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

// forever is the age up to which a listing is trusted if its server has announced no change.
const forever = time.Duration(math.MaxInt64)

// An Entry is one item of a server's list. It stays the same value for as long as its definition does.
type Entry struct {
	*call.Target
	// Own is its name or URI as the server wrote it.
	Own string
	// Memo is the gate's, for what it works out once for each entry.
	Memo atomic.Value

	slot *slot
}

// Vet returns the reason, if any, why a built-in server would refuse the call. It runs nothing.
func (e *Entry) Vet(c *call.Call) error {
	if e.slot.spec.Load().Builtin == nil {
		return nil
	}
	l, err := e.slot.acquire(context.Background(), false) // it opens at once, or has failed
	if err != nil {
		return nil // the call will not be sent
	}
	defer e.slot.release(l)
	return l.link.(builtin).Vet(c)
}

// Pinnable reports whether the entry is a tool whose definition is not this program's own.
func (e *Entry) Pinnable() bool { return e.Kind == call.KindTool && !e.slot.spec.Load().Embedded }

// Siblings returns the latest list of the entry's kind from its server.
func (e *Entry) Siblings() []*Entry { return e.slot.lists[rpc.FamilyOf(e.Kind).Index].last().entries }

// A list is the latest listing of one family, fetched again when it is needed and out of date.
type list struct {
	generation atomic.Int64 // rises with each start and each announced change
	latest     atomic.Pointer[listing]
	fetching   chan struct{} // guarded by the slot's lock
}

// A listing never changes. If it has an error, its entries are those of the listing before.
type listing struct {
	entries    []*Entry
	byDigest   map[call.Digest]*Entry
	err        error
	generation int64
	at         time.Time
}

var unlisted = &listing{generation: -1}

func (l *list) last() *listing {
	if latest := l.latest.Load(); latest != nil {
		return latest
	}
	return unlisted
}

func (l *list) current(maxAge time.Duration) bool {
	last := l.last()
	return last.generation == l.generation.Load() && (maxAge == forever || time.Since(last.at) < maxAge)
}

// list returns a listing that has every change announced so far, or the last one if ctx ends first.
func (s *slot) list(ctx context.Context, f *rpc.Family, maxAge time.Duration) *listing {
	l := &s.lists[f.Index]
	if l.current(maxAge) {
		return l.last()
	}
	for wanted, stale := l.generation.Load(), l.last(); ctx.Err() == nil && (l.last() == stale || l.last().generation < wanted); {
		s.mu.Lock()
		if l.fetching == nil {
			l.fetching = make(chan struct{})
			go s.fetch(f, l) // on its own, so that it still serves the next caller if this one gives up
		}
		fetched := l.fetching
		s.mu.Unlock()
		select {
		case <-fetched:
		case <-ctx.Done():
		}
	}
	return l.last()
}

func (s *slot) fetch(f *rpc.Family, l *list) {
	old := l.last()
	next := &listing{entries: old.entries, byDigest: old.byDigest, generation: l.generation.Load()}
	life, err := s.acquire(s.executor.ctx, false)
	if err == nil {
		next.generation = l.generation.Load()
		ctx, done := limited(life.ctx)
		var definitions []jsontree.Value
		if definitions, err = life.link.list(ctx, f); err == nil {
			s.index(f, definitions, old, next)
		} else if err = fmt.Errorf("%s failed: %w", f.List, err); life.ctx.Err() == nil {
			s.log.Error("the server's list could not be read", causeOf(err))
		}
		done()
		s.release(life)
	}
	next.err, next.at = err, time.Now()
	s.mu.Lock()
	l.latest.Store(next)
	close(l.fetching)
	l.fetching = nil
	s.mu.Unlock()
	if !slices.Equal(old.entries, next.entries) {
		s.executor.changed(s.owner, f, false)
	}
}

func (s *slot) index(f *rpc.Family, definitions []jsontree.Value, old, next *listing) {
	if slices.EqualFunc(old.entries, definitions, func(e *Entry, d jsontree.Value) bool { return bytes.Equal(e.Definition.Raw(), d.Raw()) }) {
		return // as it nearly always is
	}
	next.entries, next.byDigest = nil, map[call.Digest]*Entry{}
	seen := map[string]bool{}
	for _, definition := range definitions {
		entry, err := s.read(f, definition.Raw())
		if err == nil && seen[entry.Own] {
			err = fmt.Errorf("%.100q is listed twice", entry.Own)
		}
		if err != nil {
			s.log.Warn("left out a "+f.Kind+", until the server lists it correctly", "cause", err)
			continue
		}
		entry = cmp.Or(old.byDigest[entry.Digest], entry)
		next.entries, next.byDigest[entry.Digest], seen[entry.Own] = append(next.entries, entry), entry, true
	}
}

// maxOwnName keeps the key of a tool's pin within what PostgreSQL can index. MCP asks for at most 128 characters.
const maxOwnName = 512

// read parses a definition. Policies read it, so it must be as unambiguous as a call.
func (s *slot) read(f *rpc.Family, text []byte) (*Entry, error) {
	definition, err := jsontree.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("its definition cannot be read: %w", err)
	}
	own := definition.Get(f.Key).AsString()
	if own == "" {
		return nil, fmt.Errorf("it has no %s", f.Key)
	}
	if f == rpc.Tools && len(own) > maxOwnName {
		return nil, fmt.Errorf("its name is over %d bytes", maxOwnName)
	}
	name := own
	if f.Key != "name" {
		if name, _, err = uri.Normalize(own); err != nil {
			return nil, err
		}
	}
	return s.entry(f.Kind, name, own, definition), nil
}

func (s *slot) entry(kind, name, own string, definition jsontree.Value) *Entry {
	spec := s.spec.Load()
	return &Entry{Target: call.NewTarget(kind, spec.Name, spec.Identity, name, definition), Own: own, slot: s}
}

// announce takes a server's word that a list has changed. It comes before the server's next answer is read,
// so no later call meets the old list.
func (s *slot) announce(method string) {
	for _, f := range rpc.Families {
		if f.Changed == method {
			s.lists[f.Index].generation.Add(1)
		}
	}
	if i := slices.IndexFunc(rpc.Families[:], func(f *rpc.Family) bool { return f.Changed == method }); i >= 0 {
		s.executor.changed(s.owner, rpc.Families[i], true)
	}
}

// invalidate puts every list out of date, and calls then before it tells the watchers, who will ask for them.
func (s *slot) invalidate(then func()) {
	for i := range s.lists {
		s.lists[i].generation.Add(1)
	}
	then()
	for _, f := range rpc.Families {
		s.executor.changed(s.owner, f, false)
	}
}
