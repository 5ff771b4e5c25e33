package config

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/passkey"
)

// Passkeys returns the keys of the reviewer with the given name, or the owner's if the config has no reviewers.
func (c *Config) Passkeys(reviewer string) []passkey.Key {
	if !c.HasReviewers() {
		return c.ownerPasskeys
	}
	if i := slices.IndexFunc(c.Reviewers, func(r Reviewer) bool { return r.Name == reviewer }); i >= 0 {
		return c.Reviewers[i].Passkeys
	}
	return nil
}

// passkeys checks that a key stands for one person, who could else approve twice.
func (l *loader) passkeys(lines texts) (keys []passkey.Key) {
	for _, line := range lines.Value {
		key, err := passkey.ParseKey(line.Value)
		if err != nil {
			l.errs.Addf(line.At, "this is not a passkey, since %v: copy the whole line that the console showed", err)
			continue
		}
		if slices.ContainsFunc(l.enrolled, func(other passkey.Key) bool { return other.ID == key.ID || other.Public == key.Public }) {
			l.errs.Addf(line.At, "this passkey is listed twice: keep it for one reviewer, and have the other enrol their own")
		}
		keys, l.enrolled = append(keys, key), append(l.enrolled, key)
	}
	return keys
}

func (l *loader) setOwnerPasskeys(lines texts) {
	if l.ownerPasskeys = l.passkeys(lines); lines.IsSet() && l.HasReviewers() {
		l.errs.Addf(lines.At, "a config with reviewers has no owner: move these to passkeys under [reviewers.NAME]")
	}
}

// signers counts those who may hold a role, and have a passkey for a host at which the console can be.
func (c *Config) signers(role string) (n int) {
	usable := func(k passkey.Key) bool {
		return k.Host == "localhost" || c.HTTP.Err != nil || c.HTTP.URL != nil && strings.EqualFold(k.Host, c.HTTP.URL.Hostname())
	}
	if slices.ContainsFunc(c.ownerPasskeys, usable) {
		return 1
	}
	for _, r := range c.Reviewers {
		if (role == "" || slices.Contains(r.Roles, role) || c.RoleGroups[role] != nil) && slices.ContainsFunc(r.Passkeys, usable) {
			n++
		}
	}
	return n
}
