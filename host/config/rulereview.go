package config

import (
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

type reviewTable struct {
	Role      text                          `toml:"role"`
	Approvers tomlfile.Field[int]           `toml:"approvers"`
	TTL       tomlfile.Field[time.Duration] `toml:"ttl"`
	Self      tomlfile.Field[bool]          `toml:"self"`
	Reason    tomlfile.Field[bool]          `toml:"reason"`
	Passkey   tomlfile.Field[bool]          `toml:"passkey"`
	Grant     tomlfile.Field[grantTable]    `toml:"grant"`
}

type grantTable struct {
	For  tomlfile.Field[time.Duration] `toml:"for"`
	Same texts                         `toml:"same"`
}

// setReview refuses terms that nobody could meet, which would leave every such call waiting until it expires.
func (l *loader) setReview(r *Rule, t reviewTable) {
	r.Review = Review{
		Role: t.Role.Value, Approvers: t.Approvers.Value, TTL: t.TTL.Value,
		Self: t.Self.Value, NeedsReason: t.Reason.Value, Passkey: t.Passkey.Value, Grant: l.grant(t.Grant),
	}
	if t.TTL.IsSet() && t.TTL.Value == 0 {
		l.errs.Addf(t.TTL.At, `a ttl of 0 leaves no time to approve: give one such as "15m"`)
	}
	able := l.mostReviewers()
	if t.Role.IsSet() {
		l.checkName("role", t.Role.Value, t.Role.At)
	}
	if t.Role.IsSet() && l.HasReviewers() {
		if len(l.holders) == 0 {
			l.errs.Addf(t.Role.At, "no reviewer holds the role %q: add it to a reviewer's roles", t.Role.Value)
		} else if holders, ok := lookUp(l, "reviewer role", t.Role, l.holders); ok {
			able = holders
		}
	}
	switch n := t.Approvers; {
	case n.IsSet() && n.Value < 1:
		l.errs.Addf(n.At, "a review needs at least one approver: give 1 or more")
	case n.Value > able:
		l.errs.Addf(n.At, "the review needs %d approvers, but only %d can approve it: ask for fewer, or add [reviewers.NAME] who can", n.Value, able)
	}
}

// grant makes the author say which arguments stay the same, since leaving that out would free them all.
func (l *loader) grant(t tomlfile.Field[grantTable]) *call.Grant {
	if !t.Usable() {
		return nil
	}
	if life := t.Value.For; life.Value <= 0 && !life.Faulty {
		l.errs.Addf(t.At, `the grant does not say how long it lasts: add a time, such as for = "15m"`)
	}
	if same := t.Value.Same; !same.IsSet() && !same.Faulty {
		l.errs.Addf(t.At, `the grant does not say which arguments must stay the same: add same = ["/path"], or same = [] to let all of them differ`)
	}
	for _, pointer := range t.Value.Same.Value {
		if l.pointer(pointer); strings.Contains(pointer.Value+"/", "/*/") {
			l.errs.Addf(pointer.At, `%q does not point to one argument: write a JSON pointer with no "*", such as "/path"`, pointer.Value)
		}
	}
	return &call.Grant{For: t.Value.For.Value, Same: values(t.Value.Same.Value)}
}
