package config

import (
	"math"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// countless stands for the members of a group, whom only the issuer knows.
const countless = math.MaxInt32 / 2

// A Reviewer is a person who may approve and reject calls.
type Reviewer struct {
	Name        string
	TokenSHA256 string // in lower-case hex; empty if only the issuer vouches for this reviewer
	Subject     string // the value of the issuer's name_claim for this person, if known
	Roles       []string
	Passkeys    []passkey.Key
}

type reviewerTable struct {
	Token    text     `toml:"token_sha256"`
	Subject  text     `toml:"subject"`
	Roles    []string `toml:"roles"`
	Passkeys texts    `toml:"passkeys"`
}

type roleTable struct {
	Groups []string `toml:"groups"`
}

// HasReviewers reports whether anyone is a reviewer by name or by group. If not, the owner holds every role.
func (c *Config) HasReviewers() bool { return len(c.Reviewers)+len(c.RoleGroups) > 0 }

// IssuerVouches reports whether an access token can be a reviewer's.
func (c *Config) IssuerVouches() bool { return c.OIDC != nil && c.OIDC.ReviewerAudience != "" }

func (l *loader) mostReviewers() int {
	if len(l.RoleGroups) > 0 {
		return countless
	}
	return max(len(l.Reviewers), 1)
}

func (l *loader) setRoles(roles tomlfile.Table[roleTable]) {
	l.RoleGroups = map[string][]string{}
	for _, entry := range roles {
		l.checkName("role", entry.Name, entry.At)
		switch {
		case entry.Faulty:
		case len(entry.Value.Groups) == 0:
			l.errs.Addf(entry.At, "the role %q names no groups: list those whose members hold it, or remove it", entry.Name)
		case !l.IssuerVouches():
			l.errs.Addf(entry.At, "the role %q comes from groups, which only an issuer can name: add reviewer_audience under [oidc]", entry.Name)
		}
		l.RoleGroups[entry.Name], l.holders[entry.Name] = entry.Value.Groups, countless
	}
}

func (l *loader) addReviewer(entry tomlfile.Entry[reviewerTable]) {
	l.checkName("reviewer", entry.Name, entry.At)
	t := entry.Value
	switch subject := t.Subject; {
	case entry.Faulty:
	case strings.HasPrefix(entry.Name, OIDCPrefix):
		l.errs.Addf(entry.At, "reviewer %q is named like one of the issuer's: rename it, and give the rest as its subject", entry.Name)
	case !t.Token.IsSet() && (!subject.IsSet() || !l.IssuerVouches()):
		l.errs.Addf(entry.At, "reviewer %q has no token: add token_sha256, the SHA-256 of one, or a subject and reviewer_audience under [oidc]", entry.Name)
	case !subject.IsSet() && len(l.RoleGroups) > 0:
		l.errs.Addf(entry.At, "reviewer %q could approve twice, by token and as a member of a group: add subject, the issuer's name for this person", entry.Name)
	case !subject.IsSet():
	case strings.HasPrefix(subject.Value, OIDCPrefix):
		l.errs.Addf(subject.At, "a subject is written as the issuer writes it: leave out %q", OIDCPrefix)
	case slices.ContainsFunc(l.Reviewers, func(other Reviewer) bool { return other.Subject == subject.Value }):
		l.errs.Addf(subject.At, "reviewer %q has the same subject as another: keep one table for each person", entry.Name)
	default:
		l.checkName("subject", subject.Value, subject.At)
	}
	for _, role := range set(t.Roles) {
		l.holders[role]++
	}
	l.Reviewers = append(l.Reviewers, Reviewer{entry.Name, l.token("reviewer", entry.Name, t.Token), t.Subject.Value, t.Roles, l.passkeys(t.Passkeys)})
}
