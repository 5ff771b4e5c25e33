package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host"
)

// contracts are what the tools tell an agent of themselves. tollgate.toml enforces them.
var contracts = []struct{ name, does, actions, scheme, scope string }{
	{"docs.search", "Searches public documentation", "read", "public", "public:docs"},
	{"repo.read", "Reads a private repository", "read", "repo", "repo:read"},
	{"secrets.read", "Reads the metadata of a secret", "read-metadata", "vault", "secrets:metadata"},
	{"iam.roles.update", "Grants or revokes a role", "grant, revoke", "identity", "iam:roles:write"},
	{"deploy.production", "Deploys a service, given a timestamp and a traceId under arguments", "deploy", "service", "deploy:production"},
	{"storage.delete", "Deletes stored data", "delete", "storage", "storage:delete"},
	{"ticket.create", "Opens a ticket", "create", "ticket", "ticket:create"},
}

var inputSchema = strings.ReplaceAll(`{
	"type": "object", "additionalProperties": false,
	"required": ["action", "resource", "environment", "requestedScopes", "justification"],
	"properties": {
		"action": {LINE, "maxLength": 64},
		"resource": {LINE, "maxLength": 512},
		"environment": {LINE, "maxLength": 64, "description": "public, development, staging or production"},
		"dataClassification": {LINE, "maxLength": 64, "description": "public, internal, confidential or restricted", "default": "internal"},
		"requestedScopes": {"type": "array", "maxItems": 20, "items": {LINE, "maxLength": 128}},
		"existingScopes": {"type": "array", "maxItems": 20, "items": {LINE, "maxLength": 128}},
		"justification": {"type": "string", "maxLength": 2000},
		"context": {"type": "string", "maxLength": 8000},
		"arguments": {"type": "object", "description": "At most 4096 bytes as JSON, and 5 levels", "$ref": "#/$defs/1"},
		"decisionPackage": {
			"type": "object", "additionalProperties": false,
			"description": "Required, in full, of every call that needs a person",
			"properties": {
				"options": {"type": "array", "maxItems": 8, "items": {"type": "string", "maxLength": 400}},
				"recommendation": {"type": "string", "maxLength": 400},
				"confidence": {"enum": ["low", "medium", "high"]}
			}
		}
	},
	"$defs": {
		"1": {"items": {"$ref": "#/$defs/2"}, "additionalProperties": {"$ref": "#/$defs/2"}},
		"2": {"items": {"$ref": "#/$defs/3"}, "additionalProperties": {"$ref": "#/$defs/3"}},
		"3": {"items": {"$ref": "#/$defs/4"}, "additionalProperties": {"$ref": "#/$defs/4"}},
		"4": {"items": {"$ref": "#/$defs/5"}, "additionalProperties": {"$ref": "#/$defs/5"}},
		"5": {"items": {"$ref": "#/$defs/leaf"}, "additionalProperties": {"$ref": "#/$defs/leaf"}},
		"leaf": {"type": ["string", "number", "boolean", "null"]}
	}
}`, "LINE", `"type": "string", "pattern": "^[^\\x00-\\x1f\\x7f-\\x9f]*$"`)

type order struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
}

// tools returns the seven tools. All that one does is to count itself in runs.
func tools(runs *atomic.Int64) (all []host.Tool) {
	run := host.With(func(_ context.Context, c *host.Call, in order) (any, error) {
		return map[string]any{
			"simulated": true, "run": runs.Add(1), "action": strings.TrimSpace(in.Action), "resource": strings.TrimSpace(in.Resource), "risk": c.Risk,
		}, nil
	})
	for _, c := range contracts {
		all = append(all, host.Tool{
			Name: c.name, InputSchema: inputSchema, Run: run,
			Description: fmt.Sprintf("%s (simulated). Actions: %s. Resources: %s://NAME. Scope: %s.", c.does, c.actions, c.scheme, c.scope),
		})
	}
	return all
}
