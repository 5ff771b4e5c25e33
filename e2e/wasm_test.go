package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// withGuest starts a gateway whose one rule uses the test guest. Its entry "bad" does what the argument "do" says,
// and denies if it finds a trace of an earlier call.
func withGuest(t *testing.T, rule string) (*gateway, *mcptest.Server) {
	t.Helper()
	s := newSite(t)
	s.addGuests()
	up := s.server("up", script{Tools: tools("echo")})
	return s.configure("[[rules]]\nname = 'guest'\n" + rule).serve(), up
}

func TestAFaultyPluginDeniesOnlyThatCall(t *testing.T) {
	for role, rule := range map[string]string{
		"policy":     `policy = "./guests.wasm#bad"`,
		"projection": "decision = 'allow'\nprojection = { plugin = './guests.wasm#bad' }",
	} {
		for _, fault := range []struct{ do, code, cause string }{
			{"loop", "out_of_fuel", "raise `fuel`"},
			{"loop on the host", "out_of_fuel", "raise `fuel`"},
			{"recurse", "too_deep", "recursion"},
			{"hog", "out_of_memory", "raise `memory`"},
			{"trap", "trap", "last words"},
			{"stray", "trap", "out of bounds"},
			{"nonsense", "bad_return", "returned -1"},
			{"signal", "bad_abi_use", "signal"}, // a fact that it was not granted
		} {
			if role == "projection" && fault.do != "trap" {
				continue
			}
			t.Run(role+" "+fault.do, func(t *testing.T) {
				g, up := withGuest(t, rule)
				answer := g.Call("echo", fmt.Sprintf(`{"do":%q}`, fault.do))
				denied(t, answer, fault.code)
				contains(t, answer.Text(), `"guest"`, fault.cause)
				logged := g.events("decision")[0]
				equal(t, "the event", []string{logged.Get("/verdict"), logged.Get("/rule"), logged.Get("/code")}, []string{"deny", "guest", fault.code})
				lacks(t, logged.Line, fault.cause)
				equal(t, "calls", len(up.Calls()), 0)
				if role == "policy" {
					ran(t, g.Call("echo", "{}"))
					ran(t, g.Call("echo", "{}"))
				}
			})
		}
	}
}

func TestALoopIsStoppedAtTheSameFuelOnEveryRun(t *testing.T) {
	g, _ := withGuest(t, `policy = "./guests.wasm#bad"`)
	fuel := func() string {
		out, _ := g.command("eval", "--json", "up", "echo", `{"do":"loop"}`).Output() // a denial exits with 1
		equal(t, "the code", mcptest.Parse(string(out)).Get("/code"), "out_of_fuel")
		return mcptest.Parse(string(out)).Get("/rules/0/fuel")
	}
	equal(t, "fuel", fuel(), fuel())
}

func TestOtherCallsGoOnWhileAPluginSpins(t *testing.T) {
	g, up := withGuest(t, "policy = './guests.wasm#bad'\nfuel = 1_000_000_000_000_000")
	spinning := []mcptest.Pending{g.BeginCall("echo", `{"do":"loop"}`), g.BeginCall("echo", `{"do":"loop"}`)}
	for range 3 {
		ran(t, g.Call("echo", do(step{Fill: 2 << 20}))) // enough to need the garbage collector
	}
	equal(t, "answers to the spinning calls", len(g.Unread()), 0)
	for _, call := range spinning {
		call.Cancel()
	}
	mcptest.Eventually(t, "the plugin to be stopped", func() bool { return len(where(g.events("decision"), "/code", "cancelled")) == len(spinning) })
	equal(t, "calls", len(up.Calls()), 3)
}

func TestAGoPolicyIsCompiledOnceAndUsesUpNoFuel(t *testing.T) {
	s := newSite(t)
	s.env = environment(s.path("home"))
	s.server("up", script{Tools: tools("echo")})
	s.configure(`rules = [{ policy = "std/paths", fuel = 1_000_000, settings = { arguments = ["/path"], roots = ['$DIR/proj'], match = "allow" } }]`)
	cacheAfterACall := func() (files []string) {
		g := s.serve()
		ran(t, g.Call("echo", pathArgument(s.path("proj/a"))))
		g.stop()
		check(t, filepath.WalkDir(s.path("home"), func(path string, entry fs.DirEntry, err error) error {
			check(t, err)
			info, err := entry.Info()
			if err == nil && info.Size() > 1<<20 {
				files = append(files, fmt.Sprint(path, info.ModTime()))
			}
			return err
		}))
		return files
	}
	cold := cacheAfterACall()
	if len(cold) == 0 {
		t.Fatal("nothing was cached")
	}
	equal(t, "the cache after a second start", cacheAfterACall(), cold)
}
