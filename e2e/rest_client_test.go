package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const botToken = "the bot's token"

var botTable = fmt.Sprintf("[principals.bot]\ntoken_sha256 = '%x'\n", sha256.Sum256([]byte(botToken)))

// An api is one party's view of the REST API. It holds each answer to the OpenAPI file.
type api struct {
	t      *testing.T
	origin string
	header http.Header
	seen   *sync.Map // the operations that have succeeded
}

func (s *site) api(origin string) api { return api{s.t, origin, http.Header{}, new(sync.Map)} }

// withAPI serves a config over HTTP, with the principal "bot" and the server "up".
func withAPI(t *testing.T, config string) (g *gateway, up *mcptest.Server, ana, bot api) {
	s := newSite(t)
	up = s.server("up", script{Tools: tools("echo", "free", "never")}, "env = { KEY = 'hush-env' }")
	g, origin := s.configure(config + botTable).serveREST()
	t.Cleanup(func() { _ = g.cmd.Process.Kill() }) // it does not end with its input
	stranger := s.api(origin)
	return g, up, stranger.as(reviewerToken), stranger.as(botToken)
}

func (a api) as(token string) api { return a.with("Authorization", "Bearer "+token) }

// with sets a header, or removes it if value is empty.
func (a api) with(name, value string) api {
	a.header = a.header.Clone()
	if a.header.Set(name, value); value == "" {
		a.header.Del(name)
	}
	return a
}

func (a api) open(method, path, body string) *http.Response {
	a.t.Helper()
	req, err := http.NewRequestWithContext(a.t.Context(), method, a.origin+path, strings.NewReader(body))
	check(a.t, err)
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, a.header)
	res, err := http.DefaultClient.Do(req)
	check(a.t, err)
	return res
}

func (a api) exchange(status int, method, path, body string) (message, *http.Response) {
	a.t.Helper()
	res := a.open(method, "/api/v1"+path, body)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	check(a.t, err)
	if res.StatusCode != status {
		a.t.Fatalf("%s %s: want %d, got %d %s", method, path, status, res.StatusCode, text)
	}
	a.conforms(method, path, status, string(text))
	return mcptest.Parse(string(text)), res
}

func (a api) get(status int, path string) message {
	a.t.Helper()
	m, _ := a.exchange(status, http.MethodGet, path, "")
	return m
}

func (a api) post(status int, path, body string) message {
	a.t.Helper()
	m, _ := a.exchange(status, http.MethodPost, path, body)
	return m
}

// hold makes a call that must wait, and returns its request's path.
func (a api) hold(arguments string) (path string) {
	a.t.Helper()
	return "/requests/" + a.post(202, "/call", `{"tool":"echo","arguments":`+arguments+`}`).Get("/decision/id")
}

func (a api) refused(status int, code, path, body string) {
	a.t.Helper()
	equal(a.t, "the error", a.post(status, path, body).Get("/error/code"), code)
}

// redeem exchanges a link for a session.
func (a api) redeem(link string) api {
	a.t.Helper()
	a = a.with("Authorization", "")
	m, res := a.exchange(200, http.MethodPost, "/session", secretOf(link))
	cookie := res.Cookies()[0]
	equal(a.t, "an HttpOnly and strict cookie", cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode, true)
	return a.with("Cookie", cookie.Name+"="+cookie.Value).with("Tollgate-Session", m.Get("/key"))
}

func secretOf(link string) string {
	_, secret, _ := strings.Cut(link, "/#signin=")
	return fmt.Sprintf(`{"secret":%q}`, secret)
}

type object = map[string]any

// openAPI returns the description, tightened so that a member which it does not name is a fault.
var openAPI = sync.OnceValues(func() (object, error) {
	file, err := os.Open("../host/console/openapi.json")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var tighten func(any)
	tighten = func(v any) {
		if o, ok := v.(object); ok {
			for _, member := range o {
				tighten(member)
			}
			if o["type"] == "object" && o["properties"] != nil {
				o["additionalProperties"] = false
			}
		}
	}
	all, err := jsonschema.UnmarshalJSON(file)
	tighten(all)
	described, _ := all.(object)
	return described, err
})

var idInPath = regexp.MustCompile(`^(/requests|/grants|/marks)/[^/]+`)

func (a api) conforms(method, path string, status int, text string) {
	a.t.Helper()
	described, err := openAPI()
	check(a.t, err)
	path, _, _ = strings.Cut(path, "?")
	path, method = idInPath.ReplaceAllString(path, "$1/{id}"), strings.ToLower(method)
	methods, _ := described["paths"].(object)[path].(object)
	at := "#/components/responses/Error"
	if operation, ok := methods[method].(object); ok && operation["responses"].(object)[strconv.Itoa(status)] != nil {
		at = fmt.Sprintf("#/paths/%s/%s/responses/%d", strings.ReplaceAll(path, "/", "~1"), method, status)
		a.seen.Store(method+" "+path, true)
	} else if ok {
		at = operation["responses"].(object)["default"].(object)["$ref"].(string)
	}
	compiler := jsonschema.NewCompiler()
	check(a.t, compiler.AddResource("urn:api", described))
	schema, err := compiler.Compile("urn:api" + at + "/content/application~1json/schema")
	check(a.t, err)
	answer, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	check(a.t, err)
	if err := schema.Validate(answer); err != nil {
		a.t.Errorf("%s %s answered %s\n%v", method, path, text, err)
	}
	lacks(a.t, text, "hush-", botToken, reviewerToken)
}
