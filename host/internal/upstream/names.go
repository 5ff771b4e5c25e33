package upstream

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// maxName is the longest tool name that the models' APIs take. One bad name makes them refuse a whole request.
const maxName = 64

// assignNames gives each tool the first free one of: its prefix and name; that with other characters than
// letters, digits, "_" and "-" replaced; that with a hash of the real name at the end. No server gets a
// plain name that starts with another's longer prefix, so none can take a name while its owner is down.
func assignNames(tools []*Tool, servers []*Status) map[string]*Tool {
	byName := make(map[string]*Tool, len(tools))
	// Who gets a contested name must not depend on the order in which a server lists its tools.
	tools = slices.SortedStableFunc(slices.Values(tools), func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	offer := func(name func(t *Tool) string) {
		for _, t := range tools {
			if t.Listed == "" {
				if listed := name(t); listed != "" && len(listed) <= maxName && byName[listed] == nil {
					t.Listed, byName[listed] = listed, t
				}
			}
		}
	}
	plain := func(t *Tool) string {
		name := t.status.prefix + portable(t.Name)
		if slices.ContainsFunc(servers, func(s *Status) bool { return len(s.prefix) > len(t.status.prefix) && strings.HasPrefix(name, s.prefix) }) {
			return ""
		}
		return name
	}
	offer(func(t *Tool) string {
		if portable(t.Name) != t.Name {
			return ""
		}
		return plain(t)
	})
	offer(plain)
	offer(func(t *Tool) string {
		name, mark := t.status.prefix+portable(t.Name), "_"+call.DigestOf([]byte(t.Server), []byte(t.Name)).String()[:8]
		return name[:min(len(name), maxName-len(mark))] + mark
	})
	return byName
}

func portable(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}
