package upstream

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// maxName is the longest tool name that the models' APIs take. One bad name makes them refuse a whole request.
const maxName = 64

// assignNames sets each item's Listed to the first of its candidates that is free, or leaves it empty.
// The gateway's own tools choose first.
func assignNames(f *rpc.Family, items []*Item, slots []*slot) map[string]*Item {
	var prefixes []string
	for _, s := range slots {
		prefixes = append(prefixes, s.spec.Load().Prefix)
	}
	byName := make(map[string]*Item, len(items))
	// Who gets a contested name must not depend on the order in which a server lists its tools.
	items = slices.SortedStableFunc(slices.Values(items), func(a, b *Item) int { return strings.Compare(a.Own, b.Own) })
	for _, item := range items {
		if item.Server == config.OwnServer {
			item.Listed, byName[item.Own] = item.Own, item
		}
	}
	for choice := range 3 {
		for _, item := range items {
			if item.Listed == "" {
				if name := candidate(f, choice, item.Server, item.slot.spec.Load().Prefix, item.Own, prefixes); name != "" && byName[name] == nil {
					item.Listed, byName[name] = name, item
				}
			}
		}
	}
	return byName
}

// candidate returns one choice of name, or "" if there is none. A URI stays as it is. Anything else gets its prefix
// and name; failing that, for a tool, the same with characters other than letters, digits, "_" and "-" replaced;
// failing that, a hash of the real name at the end. No server gets a plain name that starts with another's longer
// prefix, so none can take a name while its owner is down.
func candidate(f *rpc.Family, choice int, server, prefix, own string, prefixes []string) string {
	if f.Key != "name" {
		return own
	}
	name, limit := prefix+own, len(prefix+own)+maxName
	if f == rpc.Tools {
		name, limit = prefix+portable(own), maxName
	}
	switch {
	case choice == 2:
		mark := "_" + call.DigestOf([]byte(server), []byte(own)).String()[:8]
		return name[:min(len(name), limit-len(mark))] + mark
	case choice == 0 && name != prefix+own, len(name) > limit, f == rpc.Tools && name == call.ResumeTool,
		slices.ContainsFunc(prefixes, func(other string) bool { return len(other) > len(prefix) && strings.HasPrefix(name, other) }):
		return ""
	}
	return name
}

func portable(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}
