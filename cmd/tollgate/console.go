package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/web"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var consoleCommand = command{
	name:    "console",
	summary: "Open the web console, signed in",
	example: "tollgate console",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		port := flags.Uint16("port", 0, "listen at this `PORT` on loopback, and not at a free one")
		noBrowser := flags.Bool("no-browser", false, "only print the link")
		return reviewing(func(inv *invocation) error {
			show := func(link string) { showLink(inv, link, !*noBrowser) }
			switch {
			case inv.url == "":
				return serveConsole(inv, strconv.Itoa(int(*port)), show)
			case *port != 0:
				return usagef("with --url the gateway serves the console: leave out --port")
			}
			return inv.asReviewer(func(client *console.Client, _ review.Reviewer) error {
				link, err := client.Link(inv.ctx)
				if err == nil {
					show(link.URL)
				}
				return err
			})
		})(flags)
	},
}

func serveConsole(inv *invocation, port string, show func(link string)) error {
	cfg, err := inv.configAsServed()
	if err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	options := web.ConsoleOptions{Log: log, Port: port, Token: reviewerToken(), ConfirmOwner: func() error {
		return inv.consent("open", "the console", "the queue", func(out io.Writer) {
			fmt.Fprintln(out, "The config names no reviewers, so whoever uses the link can approve any call, as the owner.")
		})
	}}
	return web.ServeConsole(inv.ctx, cfg.Path, options, func(link string) {
		show(link)
		fmt.Fprintln(os.Stderr, "tollgate: serving the console until you press Ctrl-C")
	})
}

func showLink(inv *invocation, link string, browse bool) {
	if inv.json {
		printJSON(map[string]string{"url": link})
	} else {
		printLine("This link signs you in, once and within 2 minutes:")
		printLine("  %s", link)
	}
	if browse {
		if err := openBrowser(link); err != nil {
			fmt.Fprintln(os.Stderr, "tollgate: no browser could be started, so open the link yourself:", terminal.Escape(err.Error()))
		}
	}
}
