package call

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// LocalPrincipal is the caller on stdio.
const LocalPrincipal = "local"

// A Caller is who makes a call.
type Caller struct {
	Principal      string
	Scopes, Groups []string
	// Client is the name that the client gave itself, and never an identity.
	Client string
	// Values holds /principal and /client as plugins read them.
	Values struct{ Principal, Client jsontree.Value }
}

// NewCaller returns a caller, to be kept for as long as its session lasts.
func NewCaller(principal string, scopes, groups []string, client string) *Caller {
	c := &Caller{Principal: principal, Scopes: scopes, Groups: groups, Client: client}
	c.Values.Principal = jsontree.MustParse(string(Marshal(struct {
		Name   string   `json:"name"`
		Scopes []string `json:"scopes"`
		Groups []string `json:"groups"`
	}{principal, scopes, groups})))
	c.Values.Client = jsontree.MustParse(string(Marshal(map[string]string{"name": client})))
	return c
}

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
