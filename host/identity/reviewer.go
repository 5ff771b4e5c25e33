package identity

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	noReviewer   = &Refusal{BadToken, "the token is not that of any reviewer"}
	notForReview = &Refusal{BadToken, "the token is for calling tools, which never reviews: get one for the reviewers' audience"}
)

// A Credential is what a reviewer has shown. Whom it stands for is asked of the config at each use,
// so that a reload takes effect at once. The zero Credential stands for nobody.
type Credential struct {
	owner       bool
	tokenSHA256 string

	issuer  config.OIDC
	subject string
	groups  []string
	// Expires is zero for one that does not.
	Expires time.Time
}

// Reviewer returns whom c stands for under cfg, if anyone.
func (c Credential) Reviewer(cfg *config.Config) (who review.Reviewer, ok bool) {
	if c.owner {
		return review.Reviewer{Name: "owner", Owner: true}, !cfg.HasReviewers()
	}
	vouched := cfg.IssuerVouches() && c.issuer == *cfg.OIDC && time.Now().Before(c.Expires)
	if vouched {
		who = review.Reviewer{Name: config.OIDCPrefix + c.subject, Subject: c.subject}
		for role, groups := range cfg.RoleGroups {
			if slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(c.groups, group) }) {
				who.Roles, ok = append(who.Roles, role), true
			}
		}
	}
	for _, r := range cfg.Reviewers {
		if vouched && r.Subject == c.subject || r.TokenSHA256 != "" && r.TokenSHA256 == c.tokenSHA256 {
			who.Name, who.Subject, who.Roles, ok = r.Name, r.Subject, append(who.Roles, r.Roles...), true
			who.TokenSHA256 = c.tokenSHA256
		}
	}
	slices.Sort(who.Roles)
	who.Roles = slices.Compact(who.Roles)
	return who, ok
}

// Credential checks a reviewer's bearer token. Cfg is the config that d was made from.
func (d *Directory) Credential(ctx context.Context, cfg *config.Config, token string) (Credential, *Refusal) {
	sum := sha256.Sum256([]byte(token)) // timing tells nothing of the token behind a hash
	c := Credential{tokenSHA256: hex.EncodeToString(sum[:])}
	if _, ok := c.Reviewer(cfg); ok {
		return c, nil
	}
	if d.issuer == nil || !cfg.IssuerVouches() || !strings.Contains(token, ".") {
		return Credential{}, noReviewer
	}
	pass, refusal := d.issuer.authenticate(ctx, token, sum)
	if refusal != nil {
		return Credential{}, refusal
	}
	if !pass.reviews {
		return Credential{}, notForReview
	}
	c = Credential{issuer: d.issuer.OIDC, subject: strings.TrimPrefix(pass.Caller().Principal, config.OIDCPrefix), groups: pass.Caller().Groups}
	c.Expires, _ = pass.valid.Deadline()
	if _, ok := c.Reviewer(cfg); !ok {
		return Credential{}, noReviewer
	}
	return c, nil
}

// TokenVariable holds a reviewer's token for a command.
const TokenVariable = "TOLLGATE_REVIEWER_TOKEN"

// Identify returns the credential of whoever runs a command on this machine: the owner's if the config has no reviewers,
// and else the token's. It asks the issuer only if the token could be one of its own.
func Identify(ctx context.Context, cfg *config.Config, token string) (Credential, error) {
	if !cfg.HasReviewers() {
		return Credential{owner: true}, nil
	}
	if token == "" {
		return Credential{}, fmt.Errorf("the config names reviewers, and %s is not set: put your token in it", TokenVariable)
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	var d Directory
	if cfg.IssuerVouches() && strings.Contains(token, ".") {
		d.issuer = newIssuer(ctx, *cfg.OIDC, slog.New(slog.DiscardHandler))
	}
	switch c, refusal := d.Credential(ctx, cfg, token); refusal {
	case nil:
		return c, nil
	case noReviewer:
		return c, fmt.Errorf("%s is not the token of any reviewer in %s: give the token itself, not its hash", TokenVariable, cfg.Path)
	default:
		return c, fmt.Errorf("%s is refused: %s", TokenVariable, refusal.Reason)
	}
}
