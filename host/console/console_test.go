package console

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

type patterns []string

func (p *patterns) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	if strings.Contains(pattern, " "+Prefix) {
		*p = append(*p, pattern)
	}
}

func TestTheDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	var mounted, described patterns
	c := New(nil, nil, nil)
	c.Mount(&mounted)
	c.MountCallers(t.Context(), &mounted, nil, nil, func(CallerHandler) http.HandlerFunc { return nil })
	var file struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	if err := json.Unmarshal([]byte(description), &file); err != nil {
		t.Fatal(err)
	}
	for path, methods := range file.Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+Prefix+path)
		}
	}
	slices.Sort(mounted)
	if slices.Sort(described); !slices.Equal(mounted, described) {
		t.Errorf("mounted:\n%q\ndescribed:\n%q", mounted, described)
	}
}

func TestLinksAndSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		minter, _ := permit.New()
		l, err := ledger.Open(t.Context(), config.Storage{State: t.TempDir() + "/state"}, minter)
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		cfg := new(config.Config)
		owner, _ := identity.Identify(t.Context(), cfg, "")
		c, mux := New(l, localDoor{config: cfg}, slog.New(slog.DiscardHandler)), http.NewServeMux()
		c.Mount(mux)
		send := func(req *http.Request) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			req.Header.Set("Content-Type", "application/json")
			mux.ServeHTTP(w, req)
			return w
		}
		signInAfter := func(wait time.Duration) *httptest.ResponseRecorder {
			link, _ := c.NewLink("", owner)
			time.Sleep(wait)
			return send(httptest.NewRequest("POST", Prefix+"/session", strings.NewReader(`{"secret":"`+strings.TrimPrefix(link.URL, "/#signin=")+`"}`)))
		}
		if late := signInAfter(2 * time.Minute); late.Code != http.StatusUnauthorized {
			t.Errorf("a link that is 2 minutes old got %d", late.Code)
		}
		signedIn := signInAfter(2*time.Minute - time.Second)
		var body map[string]any
		if err := json.Unmarshal(signedIn.Body.Bytes(), &body); err != nil || signedIn.Code != http.StatusOK {
			t.Fatalf("a link in time got %d %s", signedIn.Code, signedIn.Body)
		}
		me := httptest.NewRequest("GET", Prefix+"/me", nil)
		me.AddCookie(signedIn.Result().Cookies()[0])
		me.Header.Set(keyHeader, body["key"].(string))
		if time.Sleep(12*time.Hour - time.Second); send(me).Code != http.StatusOK {
			t.Error("the session ended early")
		}
		if time.Sleep(time.Second); send(me).Code != http.StatusUnauthorized {
			t.Error("the session outlived its 12 hours")
		}
	})
}
