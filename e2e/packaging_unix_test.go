//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// No engine runs here, so this gives the binary what the container would get: its command, config and variables.
func TestTheComposeFilesGatewayServesOnPostgreSQL(t *testing.T) {
	s := newSite(t)
	source := func(path string) string {
		text, err := os.ReadFile("../" + path)
		check(t, err)
		return string(text)
	}
	database, err := pgtest.Start(t).NewDatabase()
	check(t, err)
	contains(t, source("packaging/compose/compose.yaml"), "TOLLGATE_DATABASE: ", "TOLLGATE_KEY: ")
	s.env = append(s.env, "HOME="+s.dir, "TOLLGATE_DATABASE="+database, "TOLLGATE_KEY="+strings.Repeat("5a", 32))
	s.server("up", script{Tools: tools("echo")})
	s.write("tollgate.toml", source("packaging/compose/config/tollgate.toml")+botTable+s.servers+"[[rules]]\ndecision = 'allow'\n")

	command := regexp.MustCompile(`(?m)^CMD (.*)`).FindStringSubmatch(source("Dockerfile"))[1]
	g := s.start(s.command(pluck(mcptest.Parse(strings.Replace(command, "0.0.0.0:8080", "127.0.0.1:0", 1)).Each(""), "")...))
	origin := g.awaitOrigin("/mcp")
	equal(t, "/readyz", s.visit(origin+"/readyz"), "200 ok")
	s.api(origin).as(botToken).post(200, "/call", `{"tool":"echo"}`)
	g.terminate()
	equal(t, "the exit status", g.wait(), 0)
	equal(t, "outcomes", pluck(s.events("outcome"), "/outcome"), []string{"executed"})
}
