package console

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
)

func TestAClientCannotChooseThePasskeyOrigin(t *testing.T) {
	public := &url.URL{Scheme: "https", Host: "gate.example.com", Path: "/mcp"}
	for _, c := range []struct {
		url               *url.URL
		ip, claimed, want string
	}{
		{nil, "127.0.0.1", "http://localhost:9", "http://localhost:7000"},
		{nil, "192.0.2.1", "http://localhost:7000", ""},
		{public, "127.0.0.1", "http://localhost:7000", "http://localhost:7000"},
		{public, "127.0.0.1", "http://localhost:9", "https://gate.example.com"},
		{public, "192.0.2.1", "http://localhost:7000", "https://gate.example.com"},
		{public, "192.0.2.1", "", "https://gate.example.com"},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.ip), Port: 7000})
		req := httptest.NewRequestWithContext(ctx, http.MethodPost, c.claimed+"/", nil)
		req.Header.Set("Origin", c.claimed)
		if got := ownOrigin(&config.Config{HTTP: config.HTTP{URL: c.url}}, req); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
