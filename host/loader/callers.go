package loader

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
)

// Callers returns who may call under a config, the local principal first. An issuer may vouch for anyone
// with any scopes, so its principals are stood for by one for each selector, and one that none selects.
func Callers(cfg *config.Config) []*call.Caller {
	callers := []*call.Caller{Caller(cfg, call.LocalPrincipal)}
	for name := range cfg.Principals {
		callers = append(callers, Caller(cfg, name))
	}
	if cfg.Anonymous {
		callers = append(callers, Caller(cfg, config.AnonymousPrincipal))
	}
	for _, caller := range callers {
		for _, s := range cfg.Servers {
			if s.Embedded && s.Name != config.OwnServer {
				callers = append(callers, caller.Via(s.Name, caller))
			}
		}
	}
	if cfg.OIDC == nil {
		return callers
	}
	var scopes, selectors []string
	for _, rule := range cfg.Rules {
		scopes, selectors = append(scopes, rule.RequireScopes...), append(selectors, rule.Principals...)
	}
	for _, selector := range selectors {
		if group, ok := strings.CutPrefix(selector, "group:"); ok {
			callers = append(callers, call.NewCaller(config.OIDCPrefix, scopes, []string{group}, ""))
		} else if cfg.FromIssuer(selector) {
			callers = append(callers, call.NewCaller(selector, scopes, nil, ""))
		}
	}
	return append(callers, call.NewCaller(config.OIDCPrefix, scopes, nil, ""))
}

// Caller returns the named principal with its configured scopes and groups.
func Caller(cfg *config.Config, name string) *call.Caller {
	principal := cfg.Principals[name]
	return call.NewCaller(name, principal.Scopes, principal.Groups, "")
}
