package e2e

import (
	"fmt"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestAKilledGatewayEndsAServerThatReadsNoMoreBehindAShell(t *testing.T) {
	s := newSite(t)
	up := mcptest.NewServer(t, script{Tools: tools("echo")})
	s.servers = fmt.Sprintf("[servers.up]\ncommand = 'sh'\nargs = ['-c', '\"$0\" scripted \"$1\"; exit', '%s', '%s']\n", self(t), up.Script)
	g := s.configure(allowAll).serve()
	ran(t, g.Call("echo", do(step{StopReading: true})))
	check(t, g.cmd.Process.Kill())
	awaitGone(t, up)
}
