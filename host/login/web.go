package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/config"
)

const (
	// requestLimit bounds each request about a login. A refresh must end within the ledger's lease.
	requestLimit = 20 * time.Second
	maxDocument  = 1 << 20
)

// anywhere keeps enough connections for calls that run side by side. Go's default is two for each host.
var anywhere = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 1024, 256
	return t
})

// publicOnly judges the address that it is about to connect to, so no answer from DNS gets round it.
var publicOnly = sync.OnceValue(func() *http.Transport {
	t := anywhere().Clone()
	t.DialContext = (&net.Dialer{Timeout: requestLimit, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !isPublic(to.Addr()) {
			return errNotPublic
		}
		return nil
	}}).DialContext
	return t
})

var (
	errNotPublic = errors.New("it is a private address, which only the config may name: if it is your authorization server, set `oauth.issuer`")
	errNotHTTPS  = errors.New("it is not an https URL")
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if bytes := address.As16(); within("64:ff9b::/96") { // NAT64
		return isPublic(netip.AddrFrom4([4]byte(bytes[12:])))
	}
	reserved := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "2002::/16", "fec0::/10"}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(reserved, within)
}

// A web is where the URLs in somebody's metadata may lead: to the server's own origin, and to public hosts.
type web struct {
	server *url.URL
	// trusted is set for an issuer that the config names, whose metadata may also lead to private networks.
	trusted bool
}

func (a Account) serverWeb() web {
	u, _ := url.Parse(a.Server.URL) // the config has checked it
	return web{server: u}
}

func (a Account) issuerWeb() web {
	w := a.serverWeb()
	w.trusted = a.Server.OAuth.Issuer != ""
	return w
}

func sameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && host(a) == host(b)
}

// route returns the transport that may carry a request to u.
func (w web) route(u *url.URL) (*http.Transport, error) {
	literal, err := netip.ParseAddr(u.Hostname())
	switch {
	case !config.IsSecure(u):
		return nil, errNotHTTPS
	case w.trusted, sameOrigin(u, w.server), config.IsLoopback(u.Hostname()) && config.IsLoopback(w.server.Hostname()):
		return anywhere(), nil
	case config.IsLoopback(u.Hostname()), err == nil && !isPublic(literal):
		return nil, errNotPublic
	}
	if proxy, _ := anywhere().Proxy(&http.Request{URL: u}); proxy != nil { // which resolves the name, and may itself be private
		return anywhere(), nil
	}
	return publicOnly(), nil
}

func (w web) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := w.route(request.URL)
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}

// client follows a redirect only for a document, and only within its scheme. What is posted may be a secret.
func (w web) client() *http.Client {
	return &http.Client{Transport: w, Timeout: requestLimit, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if first := via[0]; len(via) > 3 || first.Method != http.MethodGet || next.URL.Scheme != first.URL.Scheme {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer") // it may have the server's path
		return nil
	}}
}

// fetch makes a request, and reads the answer into document if it is one. Without an error, the response's body is closed.
func (w web) fetch(ctx context.Context, method, address string, header http.Header, body string, document any) (response *http.Response, read bool, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, false, errors.New("the metadata has a URL that cannot be read")
	}
	request.Header = header
	if response, err = w.client().Do(request); err != nil {
		return nil, false, withoutURL(err)
	}
	defer response.Body.Close()
	return response, document != nil && json.UnmarshalRead(io.LimitReader(response.Body, maxDocument), document) == nil, nil
}

// first returns the first of the documents that exists, or nil.
func first[Document any](ctx context.Context, w web, addresses ...string) (*Document, error) {
	for _, address := range slices.Compact(addresses) {
		var document Document
		response, read, err := w.fetch(ctx, http.MethodGet, address, http.Header{"Accept": {"application/json"}}, "", &document)
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode == http.StatusOK && read:
			return &document, nil
		case response.StatusCode >= http.StatusInternalServerError:
			return nil, fmt.Errorf("%.100s answered HTTP %d: try again", response.Request.URL.Host, response.StatusCode)
		}
	}
	return nil, nil
}

// withoutURL keeps only the host of the URL that net/http puts in its errors, since the rest may hold a secret.
func withoutURL(err error) error {
	wrapped, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if err = wrapped.Err; strings.Contains(err.Error(), "Location header") {
		err = errors.New("it answered with a redirect that cannot be read")
	}
	u, _ := url.Parse(wrapped.URL)
	return fmt.Errorf("cannot reach %.100q: %w", cmp.Or(u, new(url.URL)).Host, err)
}
