package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	grantsCommand = command{
		name:    "grants",
		summary: "Show the approvals that also cover later calls",
		example: "tollgate grants",
		setup:   reviewing(listGrants),
	}
	revokeCommand = command{
		name:     "revoke",
		operands: "ID",
		summary:  "Take back a grant, or an approval that has not been used",
		example:  `tollgate revoke k3v9 --reason "wrong branch"`,
		setup: deciding("why, as `TEXT` for the agent and the audit log", func(inv *invocation, reason string) error {
			return inv.asReviewer(func(client *console.Client, who review.Reviewer) error { return revoke(inv, client, who, reason) })
		}),
	}
)

func listGrants(inv *invocation) error {
	grants, err := list(inv, func(client *console.Client) ([]review.Grant, error) { return client.Grants(inv.ctx) })
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(grants)
	case len(grants) == 0:
		printLine("No grant is in force.")
	default:
		for _, g := range grants {
			showGrant(os.Stdout, g)
			printLine("")
		}
		printLine("%s in force. Use `tollgate revoke ID`.", count(len(grants), "grant"))
	}
	return nil
}

func showGrant(out io.Writer, g review.Grant) {
	row := func(label, format string, args ...any) { showRow(out, label, format, args...) }
	row("grant", "%s, from request %s, ends in %s", g.ID, g.Request, until(g.Expires))
	row("calls", "%s on %s, from %s", g.Tool, g.Server, g.Principal)
	row("rule", "%q, %s", g.Demand.Rule, sameOf(g.Demand.Grant))
	row("values", "%s", call.Marshal(g.Values))
	for _, approval := range g.Approvals {
		row("approved", "by %s: %q", approval.Name, approval.Reason)
	}
}

func revoke(inv *invocation, client *console.Client, who review.Reviewer, reason string) error {
	id := inv.args[0]
	grants, err := client.Grants(inv.ctx)
	if err != nil {
		return err
	}
	grants = slices.DeleteFunc(grants, func(g review.Grant) bool { return id == "" || !strings.HasPrefix(g.ID, id) })
	request, err := client.Request(inv.ctx, id)
	switch {
	case len(grants) == 0 && err == nil:
		if who.Owner {
			err = confirm("revoke", "this approval", request)
		}
		if err == nil {
			request, err = client.Revoke(inv.ctx, request.ID, reason)
		}
		if err == nil {
			printDecided(inv, request)
		}
		return err
	case len(grants) == 0:
		return err
	case len(grants) > 1 || !refusedAs(err, "not_found"):
		return fmt.Errorf("more than one grant or request begins with %q: give more of the id", id)
	}
	grant := grants[0]
	if who.Owner {
		if err := consent("revoke", "this grant", "grant "+grant.ID, func(out io.Writer) { showGrant(out, grant) }); err != nil {
			return err
		}
	}
	if grant, err = client.RevokeGrant(inv.ctx, grant.ID, reason); err == nil && inv.json {
		printJSON(grant)
	} else if err == nil {
		printLine("Revoked the grant %s.", grant.ID)
	}
	return err
}
