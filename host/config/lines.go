package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
)

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Lines returns the table that puts p in a config under a name, or why it may not have that name.
func (p Principal) Lines(name string) (string, error) {
	var l loader
	l.checkPrincipal(name, Position{}, true)
	return tableLines("principals", name, p.TokenSHA256) + listLine("scopes", p.Scopes) + listLine("groups", p.Groups), l.errs.Err()
}

// Lines returns the table that puts r in a config, or why it may not have its name.
func (r Reviewer) Lines() (string, error) {
	var l loader
	l.checkName("reviewer", r.Name, Position{})
	return tableLines("reviewers", r.Name, r.TokenSHA256) + listLine("roles", r.Roles), l.errs.Err()
}

func tableLines(table, name, sum string) string {
	if !bareKey.MatchString(name) {
		name = quote(name)
	}
	return fmt.Sprintf("[%s.%s]\ntoken_sha256 = %q\n", table, name, sum)
}

func listLine(key string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var quoted []string
	for _, item := range items {
		quoted = append(quoted, quote(item))
	}
	return key + " = [" + strings.Join(quoted, ", ") + "]\n"
}

// quote returns a string as JSON writes it, which TOML reads alike once DEL is escaped.
func quote(text string) string {
	return strings.ReplaceAll(string(call.Marshal(text)), "\x7f", `\u007f`)
}
