package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
)

var tokenPrincipalCommand = command{
	name:     "token principal",
	operands: "NAME",
	summary:  "Make a token for a caller over HTTP",
	example:  "tollgate token principal ci --scope notes:read >> tollgate.toml",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		scopes := flags.StringSlice("scope", nil, "give the principal a `SCOPE`; may be repeated")
		groups := flags.StringSlice("group", nil, "put the principal in a `GROUP`; may be repeated")
		return func(inv *invocation) error {
			token, sum := identity.NewToken()
			lines, err := config.Principal{Scopes: *scopes, Groups: *groups, TokenSHA256: sum}.Lines(inv.args[0])
			return showToken(inv, token, sum, lines, err, "The client sends it in the header Authorization: Bearer TOKEN.")
		}
	},
}

var tokenReviewerCommand = command{
	name:     "token reviewer",
	operands: "NAME",
	summary:  "Make a token for a person who approves calls",
	example:  "tollgate token reviewer ana --role lead >> tollgate.toml",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		roles := flags.StringSlice("role", nil, "give the reviewer a `ROLE`; may be repeated")
		return func(inv *invocation) error {
			token, sum := identity.NewToken()
			lines, err := config.Reviewer{Name: inv.args[0], Roles: *roles, TokenSHA256: sum}.Lines()
			return showToken(inv, token, sum, lines, err, "The reviewer puts it in "+tokenVariable+", where no agent can read it.")
		}
	},
}

// showToken prints only the config's lines on stdout, so that they can be appended to it and the token cannot.
func showToken(inv *invocation, token, sum, lines string, badName error, use string) error {
	switch {
	case badName != nil:
		return usageError{badName}
	case inv.json:
		printJSON(map[string]string{"name": inv.args[0], "token": token, "token_sha256": sum, "config": lines})
	default:
		fmt.Fprintf(os.Stderr, "The token is shown this once, and stored nowhere:\n\n  %s\n\n%s\nThe config needs the lines on stdout.\n", token, use)
		for line := range strings.Lines("\n" + lines) {
			printLine("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}
