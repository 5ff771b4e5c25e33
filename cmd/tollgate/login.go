package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/login"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var loginCommand = command{
	name:     "login",
	operands: "SERVER",
	summary:  "Log in to a server that asks for OAuth",
	example:  "tollgate login notes",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		principal := principalFlag(flags)
		scopes := flags.StringArray("scope", nil, "also ask for this `SCOPE`; may be repeated")
		noBrowser := flags.Bool("no-browser", false, "only print the address to open")
		return func(inv *invocation) error { return logIn(inv, *principal, *scopes, !*noBrowser) }
	},
}

var logoutCommand = command{
	name:     "logout",
	operands: "SERVER",
	summary:  "Forget a login, and have it revoked",
	example:  "tollgate logout notes",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		principal := principalFlag(flags)
		return func(inv *invocation) error { return logOut(inv, *principal) }
	},
}

func principalFlag(flags *pflag.FlagSet) *string {
	return flags.String("principal", "", "the `NAME` of the principal whose login it is; else local")
}

// account returns the login that the command line names, and the config.
func (inv *invocation) account(principal string) (login.Account, *config.Config, error) {
	cfg, err := inv.config()
	if err == nil {
		cfg, err = cfg.Only(inv.args[0])
	}
	if err != nil {
		return login.Account{}, nil, err
	}
	server := cfg.Servers[0]
	switch {
	case server.URL == "":
		err = usagef("server %q has no url, and so no login: pass credentials to a command in its env", server.Name)
	case server.Shared && principal != "":
		err = usagef("server %q is shared, and has one login for all principals: leave out --principal", server.Name)
	case !server.Shared:
		principal = cmp.Or(principal, call.LocalPrincipal)
	}
	return login.Account{Server: server, Principal: principal}, cfg, err
}

func whose(account login.Account) string {
	if account.Principal == "" {
		return account.Server.Name + " for all principals"
	}
	return fmt.Sprintf("%s for the principal %q", account.Server.Name, account.Principal)
}

func logIn(inv *invocation, principal string, scopes []string, browse bool) error {
	account, cfg, err := inv.account(principal)
	if err != nil {
		return err
	} else if account.Server.Err != nil {
		return account.Server.Err
	}
	tell := func(text string) { fmt.Fprintln(os.Stderr, terminal.Escape(text)) }
	pasted := make(chan string)
	visit := func(address string) {
		tell("To log in to " + whose(account) + ", open this address:")
		fmt.Fprintf(os.Stderr, "\n  %s\n\n", terminal.Escape(address))
		tell("If the browser is on another machine, its last page will not load. Paste that page's address here.")
		if browse && openBrowser(address) != nil {
			tell("No browser could be started: open the address yourself.")
		}
		go func() {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				pasted <- lines.Text()
			}
		}()
	}
	summary, err := account.In(inv.ctx, cfg.Storage, login.Person{Visit: visit, Pasted: pasted, Tell: tell}, scopes)
	if err != nil {
		return fmt.Errorf("cannot log in to %s: %w", account.Server.Name, err)
	}
	if inv.json {
		printJSON(summary)
		return nil
	}
	printLine("Logged in to %s, at %s.", whose(account), summary.Issuer)
	if !summary.Renewable {
		printLine("The issuer gave no refresh token, so you will have to log in again when this token expires.")
	}
	return nil
}

// openBrowser passes the address as an argument of its own, which no shell reads.
func openBrowser(address string) error {
	openers := map[string]string{"darwin": "open", "windows": "rundll32 url.dll,FileProtocolHandler"}
	browser := cmp.Or(strings.TrimSpace(os.Getenv("BROWSER")), openers[runtime.GOOS], "xdg-open")
	words := []string{browser}
	if _, err := exec.LookPath(browser); err != nil { // else it is a path, and may have spaces
		words = strings.Fields(browser)
	}
	if i := slices.Index(words, "%s"); i > 0 {
		words[i] = address
	} else {
		words = append(words, address)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = beforeLoans
	return cmd.Start()
}

func logOut(inv *invocation, principal string) error {
	account, cfg, err := inv.account(principal)
	if err != nil {
		return err
	}
	found, revoked, err := account.Out(inv.ctx, cfg.Storage)
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(map[string]bool{"found": found, "revoked": revoked})
	case !found:
		printLine("There was no login to %s.", whose(account))
	case revoked:
		printLine("Logged out of %s, and the issuer has revoked the login.", whose(account))
	default:
		printLine("Logged out of %s. The issuer did not confirm a revocation, so its tokens may be good until they expire.", whose(account))
	}
	return nil
}
