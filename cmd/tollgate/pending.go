package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

var pendingCommand = command{
	name:    "pending",
	summary: "Show the calls that wait for a person, in full, and list the proposed policies",
	example: "tollgate pending",
	setup:   reviewing(pending),
}

func pending(inv *invocation) error {
	var proposals []stored.Version
	var unlisted error // which must not hide the calls
	requests, err := list(inv, func(client *console.Client) (whole []review.Request, err error) {
		if !inv.json {
			proposals, unlisted = client.Policies(inv.ctx, govern.Filter{Status: string(stored.Proposed)})
		}
		waiting, err := client.Pending(inv.ctx)
		for _, r := range waiting {
			switch r, err := client.Request(inv.ctx, r.ID); {
			case err == nil && r.State == review.Pending:
				whole = append(whole, r)
			case err != nil && !refusedAs(err, "integrity_failed"):
				return nil, err
			}
		}
		return whole, err
	})
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(requests)
		return nil
	}
	out := bufio.NewWriter(os.Stdout)
	for _, request := range requests {
		showRequest(out, request)
		fmt.Fprintln(out)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(requests) == 0 {
		printLine("No call is waiting.")
	} else {
		printLine("%s waiting. Use `tollgate approve ID` or `tollgate reject ID`.", count(len(requests), "call"))
	}
	if unlisted != nil {
		printLine("Proposals cannot be listed: %v", unlisted)
	} else if len(proposals) > 0 {
		printLine("%s waiting. Use `tollgate policy ratify PATH` or `tollgate policy reject PATH`.", count(len(proposals), "policy proposal"))
		return printVersions(inv, proposals, nil)
	}
	return nil
}
