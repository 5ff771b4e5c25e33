package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A Person is who logs in.
type Person struct {
	// Visit asks them to open a URL. It does not wait.
	Visit func(address string)
	// Pasted has the addresses that their browser was sent on to, if it cannot reach this machine.
	Pasted <-chan string
	// Tell explains why what they pasted was of no use.
	Tell func(problem string)
}

// A Summary is what may be shown of a login.
type Summary struct {
	Issuer    string   `json:"issuer"`
	Scopes    []string `json:"scopes"`    // as asked for
	Renewable bool     `json:"renewable"` // else it ends with its first token
}

// In has a person log in, and stores the tokens in the state folder. The scopes are asked for on top of the usual ones.
func (a Account) In(ctx context.Context, storage config.Storage, person Person, scopes []string) (_ Summary, err error) {
	switch {
	case a.Server.HasOwnCredentials():
		return Summary{}, errors.New("the config gives it credentials, in `headers` or its `url`: remove them to log in instead")
	case a.Server.OAuth.ClientCredentials:
		return Summary{}, errors.New("it uses client credentials, which need no login: `tollgate check` tries them")
	case !config.IsSecure(a.serverWeb().server):
		return Summary{}, errors.New("plain http would show the tokens to the network: give it an https `url`")
	}
	g, issuer, err := a.discover(ctx)
	if err != nil {
		return Summary{}, err
	}
	store, err := ledger.Create(ctx, storage)
	if err != nil {
		return Summary{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	old, err := a.load(ctx, store)
	switch {
	case err != nil:
		return Summary{}, err
	case g.ClientID != "" && old.ID != "" && old.Issuer != g.Issuer:
		return Summary{}, fmt.Errorf("its client belongs to %.200q, but it now names %.200q: if that is right, set `oauth.issuer`", old.Issuer, g.Issuer)
	case len(scopes) > 0 && old.Issuer == g.Issuer: // to gain a scope must not lose another
		scopes = slices.Concat(scopes, old.Scopes)
	}
	// On its own, offline_access would take the place of the issuer's default scopes.
	if g.Scopes = slices.Concat(g.Scopes, scopes); len(g.Scopes) > 0 && slices.Contains(issuer.Scopes, "offline_access") {
		g.Scopes = append(g.Scopes, "offline_access")
	}
	g.Scopes = slices.Compact(slices.Sorted(slices.Values(g.Scopes)))
	if g, err = a.authorize(ctx, g, issuer, person); err != nil {
		return Summary{}, err
	}
	g.ID = rand.Text()
	_, err = a.update(ctx, store, func(grant) (grant, error) { return g, nil })
	return Summary{g.Issuer, g.Scopes, g.Refresh != ""}, err
}

// authorize runs the authorization code flow, with PKCE and a redirect to loopback (RFC 8252).
func (a Account) authorize(ctx context.Context, g grant, issuer *issuerMetadata, person Person) (grant, error) {
	if !slices.Contains(issuer.PKCEMethods, "S256") {
		return g, errors.New("login is not supported, since the authorization server does not offer PKCE: give the server a token in `headers`")
	}
	for _, endpoint := range []string{issuer.Authorization, issuer.Token} {
		u, _ := url.Parse(endpoint) // what is no URL is no https URL
		if _, err := a.issuerWeb().route(cmp.Or(u, new(url.URL))); err != nil {
			return g, fmt.Errorf("the authorization server's endpoint %.100q cannot be used: %w", endpoint, err)
		}
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", a.Server.OAuth.RedirectPort))
	if err != nil {
		return g, fmt.Errorf("%w: free the port, or change `oauth.redirect_port`", err)
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + callbackPath
	if g.ClientID == "" {
		if g, err = a.register(ctx, g, issuer, redirect); err != nil {
			return g, err
		}
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	request := oauth2.Config{ClientID: g.ClientID, Endpoint: oauth2.Endpoint{AuthURL: issuer.Authorization}, RedirectURL: redirect, Scopes: g.Scopes}
	person.Visit(request.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", g.Resource)))
	answer, err := awaitRedirect(ctx, listener, state, person)
	switch {
	case err != nil:
		return g, err
	case (answer.Has("iss") || issuer.SendsIssuer) && answer.Get("iss") != issuer.Issuer: // RFC 9207: before all else is read
		return g, fmt.Errorf("the answer did not come from %.200q, where the login began, and was not used", issuer.Issuer)
	case answer.Get("code") == "":
		return g, fmt.Errorf("the authorization server refused: %.300q", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
	}
	return a.redeem(ctx, g, url.Values{"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {redirect}})
}

// register returns g with a client of its own (RFC 7591).
func (a Account) register(ctx context.Context, g grant, issuer *issuerMetadata, redirect string) (grant, error) {
	remedy := fmt.Sprintf("register a client with the redirect http://127.0.0.1:PORT%s, and set client_id and redirect_port under [servers.%s.oauth]; "+
		"or give the server a token in `headers`", callbackPath, a.Server.Name)
	if issuer.Registration == "" {
		return g, fmt.Errorf("the authorization server does not let clients register themselves: %s", remedy)
	}
	methods := []string{"none", "client_secret_basic", "client_secret_post"}
	method := methods[max(0, slices.IndexFunc(methods, func(m string) bool { return slices.Contains(issuer.AuthMethods, m) }))]
	request := map[string]any{
		"client_name": "tollgate", "application_type": "native", "redirect_uris": []string{redirect}, "token_endpoint_auth_method": method,
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
	}
	if len(g.Scopes) > 0 {
		request["scope"] = strings.Join(g.Scopes, " ")
	}
	client := struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Method string `json:"token_endpoint_auth_method"`
		Error  string `json:"error"`
	}{Method: method}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, read, err := a.issuerWeb().fetch(ctx, http.MethodPost, issuer.Registration, header, string(call.Marshal(request)), &client)
	if err != nil {
		return g, err
	} else if !read || client.ID == "" || response.StatusCode >= http.StatusMultipleChoices {
		return g, fmt.Errorf("the authorization server did not register tollgate (HTTP %d %.60q): %s", response.StatusCode, client.Error, remedy)
	}
	g.ClientID, g.ClientSecret, g.SecretInBody = client.ID, client.Secret, client.Method != "client_secret_basic"
	return g, nil
}

// Out forgets the login, and then asks its issuer to end it. It reports whether there was one, and whether the issuer did.
func (a Account) Out(ctx context.Context, storage config.Storage) (found, revoked bool, err error) {
	store, err := ledger.Open(ctx, storage, nil)
	if errors.Is(err, ledger.ErrNoState) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	var old []byte
	_, err = store.UpdateSecret(ctx, a.secretName(), func(stored []byte) ([]byte, error) {
		old = stored
		return nil, nil
	})
	if err := errors.Join(err, store.Close()); err != nil {
		return false, false, err
	}
	return old != nil, a.revoke(ctx, a.decode(old)), nil
}
