package protect

import (
	"regexp"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// ends matches the keys of a move's or a copy's two ends, and has the first group for its source.
var ends = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(source|src|old|from)|dest|dst|new|to|target)`)
})

// Above returns a set of the folders on the way to the gateway's files, without what else is in them.
func (s *Set) Above() *Set {
	above := &Set{own: map[string]bool{}, longest: s.longest, home: s.home}
	for key := range s.above {
		if key != "" { // the root, which nothing moves
			above.own[key], above.longest = false, max(above.longest, len(key))
		}
	}
	return above
}

// Moved is Named for the source and the destination of a call that has both, as a move or a copy does.
func (s *Set) Moved(arguments jsontree.Value, bases []string) (path string, found bool) {
	var hit jsontree.Value
	var from, to bool
	for member := range arguments.Children() {
		if key := member.Key().Text(); member.Kind() >= jsontree.String && namesPath(key) && ends().Match(key) {
			isSource := ends().FindSubmatch(key)[1] != nil
			if from, to = from || isSource, to || !isSource; !hit.Exists() {
				hit = search{s, bases}.value(member, true)
			}
		}
	}
	return hit.AsString(), from && to && hit.Exists()
}
