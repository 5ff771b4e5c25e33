package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A challenge is what a server says with a 401 or 403 (RFC 6750, section 3).
type challenge struct {
	// otherScheme says that it asks for credentials, and not for a bearer token.
	otherScheme bool
	params      map[string]string
}

// challengePart matches a scheme, or a parameter with its plain or quoted value.
var challengePart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
})

func challengeIn(header http.Header) challenge {
	const maxParts = 100
	c, scheme, anyBearer := challenge{params: map[string]string{}}, "", false
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	for _, part := range challengePart().FindAllStringSubmatch(strings.Join(header.Values("Www-Authenticate"), ","), maxParts) {
		if name := strings.ToLower(part[1]); part[2] == "" {
			scheme, anyBearer = name, anyBearer || name == "bearer"
		} else if scheme == "bearer" {
			c.params[name] = unescape.Replace(part[3]) + part[4]
		}
	}
	c.otherScheme = scheme != "" && !anyBearer
	return c
}

// resourceMetadata is a server's own (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
	// early says that the server asks for a token and has no metadata, which only revision 2025-03-26 allows.
	early bool
}

// issuerMetadata is an authorization server's (RFC 8414).
type issuerMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Registration  string   `json:"registration_endpoint"`
	Revocation    string   `json:"revocation_endpoint"`
	Scopes        []string `json:"scopes_supported"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods   []string `json:"code_challenge_methods_supported"`
	SendsIssuer   bool     `json:"authorization_response_iss_parameter_supported"`
}

// sameIssuer overlooks a last slash, on which real servers disagree. Both spellings have the same metadata (RFC 8414, section 3.1).
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// discover finds the account's authorization server, and returns a grant that lacks only its tokens and perhaps its client.
func (a Account) discover(ctx context.Context) (grant, *issuerMetadata, error) {
	o := a.Server.OAuth
	resource, err := a.describeServer(ctx)
	if err != nil {
		return grant{}, nil, err
	}
	name := o.Issuer
	switch {
	case name == "" && len(resource.Issuers) == 0:
		name = origin(a.serverWeb().server) // as in revision 2025-03-26
	case name == "":
		name = resource.Issuers[0]
	case len(resource.Issuers) > 0 && !slices.ContainsFunc(resource.Issuers, func(other string) bool { return sameIssuer(other, name) }):
		return grant{}, nil, fmt.Errorf("the server takes its tokens from %.200q, and not from its `oauth.issuer`: if that is right, change the config", resource.Issuers[0])
	}
	issuer, err := a.describeIssuer(ctx, name, resource.early && o.Issuer == "")
	if err != nil {
		return grant{}, nil, err
	}
	if len(o.Scopes) > 0 {
		resource.Scopes = o.Scopes
	}
	return grant{
		URL: a.Server.URL, Resource: resource.Resource, Issuer: issuer.Issuer, Scopes: resource.Scopes,
		TokenEndpoint: issuer.Token, RevocationEndpoint: issuer.Revocation, ClientID: o.ClientID,
		SecretInBody: slices.Contains(issuer.AuthMethods, "client_secret_post") && !slices.Contains(issuer.AuthMethods, "client_secret_basic"),
	}, issuer, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func pathOf(u *url.URL) string { return strings.TrimSuffix(u.EscapedPath(), "/") }

// describeServer returns the server's metadata, with the scopes that it asks for. A server with none gets what its URL tells.
func (a Account) describeServer(ctx context.Context) (*resourceMetadata, error) {
	w := a.serverWeb()
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for name, value := range a.Server.Headers {
		header.Set(name, value)
	}
	response, _, err := w.fetch(ctx, http.MethodPost, a.Server.URL, header, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, nil)
	if err != nil {
		return nil, err
	}
	asked := challengeIn(response.Header)
	wellKnown := origin(w.server) + "/.well-known/oauth-protected-resource"
	addresses := []string{wellKnown + pathOf(w.server), wellKnown}
	if named := asked.params["resource_metadata"]; named != "" {
		addresses = slices.Insert(addresses, 0, named)
	}
	resource, err := first[resourceMetadata](ctx, w, addresses...)
	if err != nil {
		return nil, fmt.Errorf("the server's OAuth metadata: %w", err)
	} else if resource == nil {
		resource = &resourceMetadata{Resource: origin(w.server) + pathOf(w.server), early: response.StatusCode == http.StatusUnauthorized && !asked.otherScheme}
	}
	// Else a server could have a token made for another, and use it there. RFC 9728, section 3.3, wants the very URL,
	// but MCP has clients fall back on the metadata at the root, which describes a parent.
	if u, err := url.Parse(resource.Resource); err != nil || !sameOrigin(u, w.server) || !strings.HasPrefix(pathOf(w.server)+"/", pathOf(u)+"/") {
		return nil, errors.New("the server's OAuth metadata describes another resource than its `url`: check the url")
	}
	if scopes := strings.Fields(asked.params["scope"]); len(scopes) > 0 {
		resource.Scopes = scopes
	}
	return resource, nil
}

func (a Account) describeIssuer(ctx context.Context, name string, early bool) (*issuerMetadata, error) {
	u, err := url.Parse(name)
	if err != nil {
		return nil, errors.New("the server names an authorization server that is not a URL")
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	w, root, path := a.issuerWeb(), origin(u), pathOf(u)
	issuer, err := first[issuerMetadata](ctx, w, root+oauth+path, root+openID+path, root+path+openID)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the authorization server's metadata: %w", err)
	case issuer == nil && early: // 2025-03-26, Authorization, "Fallbacks for Servers without Metadata Discovery". It requires PKCE of all.
		return &issuerMetadata{
			Issuer: root, Authorization: root + "/authorize", Token: root + "/token", Registration: root + "/register", PKCEMethods: []string{"S256"},
		}, nil
	case issuer == nil || issuer.Token == "":
		return nil, fmt.Errorf("login is not supported, since %.100q publishes no OAuth metadata: give the server a token in `headers`, or set `oauth.issuer`", root)
	case !sameIssuer(issuer.Issuer, name):
		return nil, fmt.Errorf("the metadata at %.100q is that of another issuer, %.200q, and so cannot be trusted", root, issuer.Issuer)
	}
	return issuer, nil
}
