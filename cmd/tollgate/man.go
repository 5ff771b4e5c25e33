package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/internal/version"
)

var manCommand = command{
	name:    "man",
	summary: "Print the man page",
	example: "tollgate man | man -l -",
	setup: plain(func(inv *invocation) error {
		if page := inv.commands.manPage(); inv.json {
			printJSON(map[string]string{"page": page})
		} else {
			fmt.Print(page)
		}
		return nil
	}),
}

const manEnd = `.SH ENVIRONMENT
.TP
.B TOLLGATE_CONFIG
The config, unless \-c names one.
.TP
.B TOLLGATE_REVIEWER_TOKEN
The token of the reviewer as whom a command acts.
.SH EXIT STATUS
0 is success, 1 a failed check, a refusal or any other error,
and 2 bad usage or a config that does not load.
`

func (t table) manPage() string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH TOLLGATE 1 %s \"tollgate %s\"\n", version.Time().Format("2006-01-02"), roff(version.String()))
	fmt.Fprintf(&page, ".SH NAME\ntollgate \\- %s\n.SH SYNOPSIS\n.B tollgate\n.I command\n.RI [ flags ]\n", tagline)
	page.WriteString(".SH OPTIONS\n")
	manFlags(&page, commonFlags(new(invocation)))
	for _, s := range t {
		fmt.Fprintf(&page, ".SH %s\n", roff(strings.ToUpper(s.title)))
		for _, cmd := range s.commands {
			fmt.Fprintf(&page, ".SS %s\n%s.\n.IP\n.EX\n%s\n.EE\n", roff(cmd.usage()), roff(cmd.summary), roff(cmd.example))
			manFlags(&page, cmd.ownFlags())
		}
	}
	return page.String() + manEnd
}

func manFlags(page *strings.Builder, flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(f)
		switch f.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(strings.TrimSpace(name+" "+value)), roff(usage))
	})
}

// roff escapes text so that it is shown, and can be copied, as written.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "…", "...", "\n", "\n\\&").Replace(text)
}
