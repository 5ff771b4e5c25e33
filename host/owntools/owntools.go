// Package owntools has the gateway's own tools, for epochs, sessions and stored policies.
// They are a server like any other, so each call is judged and recorded. None of them approves or ratifies.
package owntools

import (
	"log/slog"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// A Gateway is what the tools need of one. Only their Run uses it.
type Gateway struct {
	// Desk gives the ledger, and the config and rules in force.
	Desk func() govern.Desk
	Log  *slog.Logger
	// Tell sends notice of a request, with a link to a page of the console.
	Tell func(page string, r review.Request)
}

// Add puts the tools of g in cfg.
func (g *Gateway) Add(cfg *config.Config) {
	cfg.AddOwn(append(g.epochTools(), g.policyTools()...).Checked())
}

// Declare lets a command that runs no calls see the tools in cfg, as a gateway would.
func Declare(cfg *config.Config) { new(Gateway).Add(cfg) }

// Scopes returns the scope that each of the tools needs.
func Scopes() (scopes []string) {
	g := new(Gateway)
	for _, tool := range append(g.epochTools(), g.policyTools()...) {
		scopes = append(scopes, tool.Scope)
	}
	return scopes
}
