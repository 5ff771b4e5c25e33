package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/uri"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

const (
	// patience is how long a slow server may keep back what the others have. Some clients give up at 10 s.
	patience = 8 * time.Second
	// recent is how long a list of tools serves a client that asks for it. Not every server announces its changes.
	recent = 2 * time.Second
)

// A Catalog is all servers' lists of one family at one moment. It never changes.
type Catalog struct {
	Items []*Item
	// Legacy says that it is for clients of a legacy revision.
	Legacy bool

	slots    *[]*slot
	listings []*listing
	byName   map[string]*Item
}

// An Item is an entry under the name that clients know it by.
type Item struct {
	*Entry
	Listed string
}

// List returns a catalog for a client that asks for one.
func (v *View) List(ctx context.Context, f *rpc.Family) *Catalog {
	if f == rpc.Tools {
		return v.refresh(ctx, f, recent, "")
	}
	return v.refresh(ctx, f, 0, "")
}

// Known returns a catalog with every announced change, and asks no server beyond that.
func (v *View) Known(ctx context.Context, f *rpc.Family) *Catalog {
	return v.refresh(ctx, f, forever, "")
}

// Find returns the tool, prompt or template that is listed under name, or nil. It waits only for servers that could have it.
func (v *View) Find(ctx context.Context, f *rpc.Family, name string) *Item {
	if c := v.catalogs[f.Index].Load(); c != nil && c.slots == v.slots.Load() {
		if item := c.byName[name]; item != nil && item.slot.list(ctx, f, forever).byDigest[item.Digest] == item.Entry {
			return item
		}
	}
	if item := v.refresh(ctx, f, forever, name).byName[name]; item != nil {
		return item
	}
	return v.refresh(ctx, f, recent, name).byName[name]
}

// FindResource returns the resource at a URI, or nil if no server could have it. Its Own is what to send:
// the URI itself if the server lists it so, and else the normal form, so that the server reads what was judged.
func (v *View) FindResource(ctx context.Context, asked string) (*Entry, error) {
	name, normal, err := uri.Normalize(asked)
	if err != nil {
		return nil, err
	}
	resources := v.Known(ctx, rpc.Resources)
	if item := cmp.Or(resources.byName[asked], resources.byName[normal]); item != nil {
		return item.Entry, nil
	}
	if s := v.likelyOwner(ctx, resources, normal); s != nil {
		return s.entry(rpc.Resources.Kind, name, normal, NoDefinition), nil
	}
	return nil, nil
}

// NoDefinition is the definition of a resource that is not listed.
var NoDefinition = jsontree.MustParse("{}")

// likelyOwner finds the server of a resource that none lists: by the longest fixed start of a template,
// else by the scheme of its resources, else because no other has resources at all.
func (v *View) likelyOwner(ctx context.Context, resources *Catalog, address string) (owner *slot) {
	longest := -1
	for _, template := range v.Known(ctx, rpc.Templates).Items {
		if fixed, _, _ := strings.Cut(template.Own, "{"); len(fixed) > longest && strings.HasPrefix(address, fixed) {
			owner, longest = template.slot, len(fixed)
		}
	}
	if owner != nil {
		return owner
	}
	scheme, _, _ := strings.Cut(address, ":")
	if i := slices.IndexFunc(resources.Items, func(r *Item) bool { return strings.HasPrefix(r.Name, scheme+":") }); i >= 0 {
		return resources.Items[i].slot
	}
	able := slices.DeleteFunc(slices.Clone(*v.slots.Load()), func(s *slot) bool {
		about := s.about.Load()
		return about == nil || !about.Capabilities.Get("resources").Exists()
	})
	if len(able) == 1 {
		return able[0]
	}
	return nil
}

// couldHave goes by the prefix, which a URI does not have.
func (s *slot) couldHave(f *rpc.Family, name string) bool {
	return f.Key != "name" || strings.HasPrefix(name, s.spec.Load().Prefix)
}

// Unavailable names each server that could have name but has given no list, in words that are fit for the agent.
func (v *View) Unavailable(f *rpc.Family, name string) (notes []string) {
	for _, s := range *v.slots.Load() {
		last, server := s.lists[f.Index].last(), s.spec.Load().Name
		switch notSent, unreached := errors.AsType[NotSentError](last.err); {
		case !s.couldHave(f, name):
		case last == unlisted:
			notes = append(notes, fmt.Sprintf("server %q is not available yet: try again shortly", server))
		case unreached && s.spec.Load().URL != "", errors.Is(last.err, errCrowded): // of a child, that would only say that its pipe is closed
			notes = append(notes, fmt.Sprintf("server %q is not available: %v", server, notSent.Cause))
		case last.err != nil: // which may quote its stderr
			notes = append(notes, fmt.Sprintf("server %q is not available: the user can see why with `tollgate check`", server))
		}
	}
	return notes
}

// refresh brings the lists up to date, or only those that could have name, and returns their catalog.
func (v *View) refresh(ctx context.Context, f *rpc.Family, maxAge time.Duration, name string) *Catalog {
	slots := v.slots.Load()
	asked := slices.DeleteFunc(slices.Clone(*slots), func(s *slot) bool { return name != "" && !s.couldHave(f, name) })
	gather(ctx, asked,
		func(s *slot) bool { return s.lists[f.Index].current(maxAge) },
		func(ctx context.Context, s *slot) { s.list(ctx, f, maxAge) })

	next := &Catalog{Legacy: v.key.revision != call.ModernRevision, slots: slots}
	for _, s := range *slots {
		next.listings = append(next.listings, s.lists[f.Index].last())
	}
	if c := v.catalogs[f.Index].Load(); c != nil && c.slots == slots && slices.Equal(c.listings, next.listings) {
		return c
	}
	for _, l := range next.listings {
		for _, entry := range l.entries {
			next.Items = append(next.Items, &Item{Entry: entry})
		}
	}
	next.byName = assignNames(f, next.Items, *slots)
	next.Items = slices.DeleteFunc(next.Items, func(item *Item) bool { return item.Listed == "" })
	v.catalogs[f.Index].Store(next)
	return next
}

// gather runs wait, side by side, for each slot that is not done. It stops waiting for a slow one
// when patience has run out, unless no server at all has come up by then.
func gather(ctx context.Context, slots []*slot, done func(*slot) bool, wait func(context.Context, *slot)) {
	anyUp := func() bool {
		return slices.ContainsFunc(slots, func(s *slot) bool { return s.about.Load() != nil && s.spec.Load().Name != config.OwnServer })
	}
	var waiting sync.WaitGroup
	for _, s := range slots {
		if done(s) {
			continue
		}
		waiting.Go(func() {
			ctx, giveUp := context.WithCancel(ctx)
			defer giveUp()
			if len(slots) > 1 {
				go func() {
					for pause := time.Until(s.startingSince().Add(patience)); sleep(ctx, pause) && !anyUp(); pause = time.Second {
					}
					giveUp()
				}()
			}
			wait(ctx, s)
		})
	}
	waiting.Wait()
}

// A Status is what is known of a server.
type Status struct {
	Name string
	// About is nil if the server has not come up.
	*About
	// Err is why it is not running, or has no list. It may quote the server's stderr, so it is not for the agent.
	Err error
}

// Servers starts the servers that have never run, and returns what each says of itself.
func (v *View) Servers(ctx context.Context) (statuses []Status) {
	slots := *v.slots.Load()
	gather(ctx, slots, func(s *slot) bool { return s.about.Load() != nil }, func(ctx context.Context, s *slot) {
		if l, err := s.acquire(ctx, false); err == nil {
			s.release(l)
		}
	})
	for _, s := range slots {
		statuses = append(statuses, Status{Name: s.spec.Load().Name, About: s.about.Load()})
	}
	return statuses
}

// Survey is Servers for a command: it waits for every list of every server, however slow, and gives each failure.
func (v *View) Survey(ctx context.Context) []Status {
	slots := *v.slots.Load()
	statuses := make([]Status, len(slots))
	var waiting sync.WaitGroup
	for i, s := range slots {
		waiting.Go(func() {
			defer progress.Begin("waiting for " + s.spec.Load().Name).End()
			var err error
			for _, f := range rpc.Families {
				if err == nil {
					err = s.list(ctx, f, forever).err
				}
			}
			statuses[i] = Status{s.spec.Load().Name, s.about.Load(), err}
		})
	}
	waiting.Wait()
	return statuses
}
