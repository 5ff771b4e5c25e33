package e2e

import (
	"os"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// reconfigure edits the config of a running gateway, and waits for its nth reload.
func (g *gateway) reconfigure(config string, n int) {
	g.t.Helper()
	g.configure(config)
	g.awaitReloads(n)
}

func (g *gateway) awaitReloads(n int) {
	g.t.Helper()
	mcptest.Eventually(g.t, "a reload", func() bool { return len(g.events("reload")) >= n })
}

func TestAnEditTakesEffectAndTheClientIsTold(t *testing.T) {
	g, up := simple(t, allowAll)
	equal(t, "tools", g.ToolNames(), []string{"echo"})
	g.reconfigure("default = 'allow'\nreview.hold = '1s'", 1)
	ran(t, g.Call("echo", "{}"))
	equal(t, "notifications after an edit that changes no list", len(g.Unread()), 0)

	g.reconfigure(`default = "deny"`, 2)
	g.Notification("notifications/tools/list_changed")
	equal(t, "tools", len(g.ToolNames()), 0)
	refused(t, g.Call("echo", "{}"), -32602)
	equal(t, "starts of the server", len(up.Received(mcptest.Started)), 1)
}

func TestABrokenEditKeepsTheOldRules(t *testing.T) {
	g, _ := simple(t, allowAll)
	ran(t, g.Call("echo", "{}"))
	for i, broken := range []string{`dafault = "deny"`, "[[rules]]\npolicy = 'std/paths'", "[[rules]]\npolicy = './guests.wasm#prefix'\nsettings.root = '/srv/'"} {
		g.configure(broken)
		g.awaitLog("NOT RELOADED", i+1)
		ran(t, g.Call("echo", "{}"))
	}
	contains(t, g.stderr.String(), "tollgate.toml:2", "dafault")
	equal(t, "reloads", pluck(g.events("reload"), "/details/ok"), []string{"false", "false", "false"})

	g.addGuests() // the module that the last edit lacked
	g.awaitReloads(4)
	denied(t, g.Call("echo", pathArgument("/etc/passwd")), "policy")
	denied(t, g.Call("echo", pathArgument(g.path("guests.wasm"))), "protected_path")

	check(t, os.WriteFile(g.path("guests.wasm"), []byte("half a build"), 0o600))
	g.awaitLog("NOT RELOADED", 4)
	ran(t, g.Call("echo", pathArgument("/srv/a")))
}

func TestAHeldCallMeetsTheRulesAndScopesOfItsApproval(t *testing.T) {
	const rule = "[[rules]]\ndecision = 'review'\nrequire_scopes = ['pay']\n"
	g, up := simple(t, rule+"[principals.local]\nscopes = ['pay']")
	waiting := g.BeginCall("echo", "{}")
	id := g.awaitHeld(1)
	g.reconfigure(rule, 1)
	g.run("approve", id)
	denied(t, waiting.Wait(), "missing_scope")
	equal(t, "calls", len(up.Calls()), 0)
}
