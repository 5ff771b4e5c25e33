package review

import (
	"slices"
	"strings"
)

// A Reviewer is a person whom the caller has authenticated.
type Reviewer struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	// Owner holds every role.
	Owner bool `json:"owner,omitzero"`
	// Subject is the reviewer's at the OIDC issuer, if any.
	Subject string `json:"subject,omitzero"`
	// Passkey is the id of the credential whose assertion over the request's Challenge the caller has verified.
	Passkey string `json:"passkey,omitzero"`
	// TokenSHA256 is that of the token which the reviewer showed, unless the issuer vouched for them. It is never stored or sent.
	TokenSHA256 string `json:"-"`
}

func (who Reviewer) qualifies(d Demand) bool { return who.Owner || holdsAll(who.Roles, d.Roles) }

// holdsAll ignores the space around a role, but not its case.
func holdsAll(held, needed []string) bool {
	return !slices.ContainsFunc(needed, func(role string) bool {
		return !slices.ContainsFunc(held, func(h string) bool { return strings.TrimSpace(h) == strings.TrimSpace(role) })
	})
}

// Is reports whether the reviewer and a principal are one person.
func (who Reviewer) Is(principal string) bool {
	return strings.EqualFold(strings.TrimSpace(who.Name), strings.TrimSpace(principal)) || who.Subject != "" && principal == "oidc:"+who.Subject
}

func (who Reviewer) samePerson(other Reviewer) bool {
	return who.Is(other.Name) || other.Is(who.Name) || who.Subject != "" && who.Subject == other.Subject
}
