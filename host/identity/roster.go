package identity

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Today returns a reviewer who voted earlier, with their present token and the roles that they still hold.
// It reports false if cfg has dropped them, or the passkey that they used. Who is in an issuer's group is not known between logins.
func Today(cfg *config.Config, who review.Reviewer) (_ review.Reviewer, listed bool) {
	switch {
	case who.Passkey != "" && !slices.ContainsFunc(cfg.Passkeys(who.Name), func(k passkey.Key) bool { return k.ID == who.Passkey }):
		return who, false
	case who.Owner:
		return who, !cfg.HasReviewers()
	case who.Name == review.Prompted:
		return who, cfg.Elicit
	}
	var held []string
	for _, r := range cfg.Reviewers {
		if r.Name == who.Name && (who.Subject == "" || r.Subject == who.Subject) { // with another subject, the name is another person's
			held, who.TokenSHA256, listed = r.Roles, r.TokenSHA256, true
		}
	}
	who.Roles = slices.DeleteFunc(slices.Clone(who.Roles), func(role string) bool {
		return !slices.Contains(held, role) && (who.Subject == "" || cfg.RoleGroups[role] == nil)
	})
	return who, listed || len(who.Roles) > 0
}
