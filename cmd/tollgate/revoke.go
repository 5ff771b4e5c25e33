package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	grantsCommand = command{
		name:    "grants",
		summary: "Show the approvals that also cover later calls",
		example: "tollgate grants",
		setup:   inForce("grant", (*console.Client).Grants, showGrant, "No grant is in force.", "tollgate revoke ID"),
	}
	revokeCommand = command{
		name:     "revoke",
		operands: "ID",
		summary:  "Take back a grant, or an approval that has not been used",
		example:  `tollgate revoke k3v9 --reason "wrong branch"`,
		setup:    deciding("why, as `TEXT` for the agent and the audit log", revoke),
	}
)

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

func revoke(d decision) error {
	grants, err := d.client.Grants(d.ctx)
	if err != nil {
		return err
	}
	grant, err := review.FindGrant(grants, d.args[0])
	if errors.Is(err, review.ErrNoSuchGrant) {
		return d.onRequest("revoke", "this approval", d.client.Revoke)
	} else if _, none := d.client.Request(d.ctx, d.args[0]); err != nil || !refusedAs(none, "not_found") {
		return fmt.Errorf("more than one grant or request begins with %q: give more of the id", d.args[0])
	}
	if err := d.ownersConsent(d.who, "revoke", "this grant", "grant "+grant.ID, func(out io.Writer) { showGrant(out, grant) }); err != nil {
		return err
	}
	if grant, err = d.client.RevokeGrant(d.ctx, grant.ID, d.reason); err == nil {
		d.print(grant, "Revoked the grant %s.", grant.ID)
	}
	return err
}
