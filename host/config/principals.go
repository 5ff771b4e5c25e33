package config

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// groupPrefix marks a group in a rule's principals.
const groupPrefix = "group:"

// A Principal is a caller of tools.
type Principal struct {
	Scopes, Groups []string
	TokenSHA256    string // in lower-case hex; empty if no token stands for this principal
}

type principalTable struct {
	Token  text     `toml:"token_sha256"`
	Scopes []string `toml:"scopes"`
	Groups []string `toml:"groups"`
}

func (l *loader) addPrincipal(entry tomlfile.Entry[principalTable]) {
	t := entry.Value
	l.checkPrincipal(entry.Name, entry.At, t.Token.IsSet())
	l.callers[entry.Name] = true
	for _, group := range t.Groups {
		l.callers[groupPrefix+group] = true
	}
	l.Principals[entry.Name] = Principal{t.Scopes, t.Groups, l.token("principal", entry.Name, t.Token)}
}

func (l *loader) checkPrincipal(name string, at Position, hasToken bool) {
	l.checkName("principal", name, at)
	switch {
	case strings.HasPrefix(name, groupPrefix):
		l.errs.Addf(at, "principal %q is named like a group: rename it, and list its groups in groups", name)
	case strings.HasPrefix(name, OIDCPrefix):
		l.errs.Addf(at, "principal %q is named like one of the issuer's, whose scopes and groups come from their tokens: rename or remove it", name)
	case name == AnonymousPrincipal && hasToken:
		l.errs.Addf(at, "principal %q is the caller with no token: give the token to one of another name", name)
	}
}

// token checks that a token stands for one party: else one person could approve twice, or an agent approve itself.
func (l *loader) token(what, name string, t text) string {
	sum := l.hexSum("token_sha256", t)
	if sum == "" {
		return ""
	}
	who := fmt.Sprintf("%s %q", what, name)
	if other, taken := l.tokens[sum]; taken {
		l.errs.Addf(t.At, "%s has the same token as %s: give each their own", who, other)
	}
	l.tokens[sum] = who
	for _, blank := range []string{"", "\n"} {
		if sum == fmt.Sprintf("%x", sha256.Sum256([]byte(blank))) {
			l.errs.Addf(t.At, "%s has the SHA-256 of an empty token: hash a long random one", who)
		}
	}
	return sum
}
