package call

import (
	"slices"
	"strings"
)

// ViaGroup, before an embedded server's name, is the group of the calls that its tools make for their callers.
const ViaGroup = "via:"

// Via returns c in the group of a server whose tool makes a call for outer, and in those of the servers that outer came through.
// If c is nil, so is the result.
func (c *Caller) Via(server string, outer *Caller) *Caller {
	if c == nil {
		return nil
	}
	through := slices.DeleteFunc(slices.Clone(outer.Groups), func(group string) bool { return !strings.HasPrefix(group, ViaGroup) })
	groups := slices.Concat(c.Groups, through, []string{ViaGroup + server})
	slices.Sort(groups)
	return NewCaller(c.Principal, c.Scopes, slices.Compact(groups), outer.Client)
}
