package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

const replicaKey = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"

// onPostgreSQL are the tests of the store that run again, with each process a replica that has a state folder of its own.
var onPostgreSQL = []string{
	"G20", "SixtyFourCallersInFourProcessesNeverPassALimit", "TwoGatewaysWriteOneChain", "WaitersInTwoProcessesShareOneRun",
	"AHeldCallRuns", "AnApprovalSurvivesAKilledGateway", "AnApprovedCallThatIsLost", "AGrantStopsThePrompts", "AnUnknownOutcomeIsReconciled",
	"ResumeGoesThroughRounds", "AnIdempotencyKeyRunsACallOnce", "G17", "G15After", "ACallIsChargedOnce",
	"ARatificationReachesEveryProcess", "AnEpochGoesFromActive",
	"AConfigUnderWhichAStoredPolicy", "AnAgentProposesAndOnly", "RatifyingWithAPasskey", "CheckpointsArePosted", "ReplayUsesTheFacts",
	"AToolWithAHugeName",
}

func TestOnPostgreSQL(t *testing.T) {
	t.Parallel()
	_, err := build()
	check(t, err)
	pgtest.Rerun(t, "^Test("+strings.Join(onPostgreSQL, "|")+")")
}

// racers is how many processes race for an approval or a limit.
func racers() int {
	if pgtest.Rerunning() {
		return 3
	}
	return 4
}

// storeLines begin the config.
func (s *site) storeLines() string {
	if s.postgres == "" {
		return "state = './state'"
	}
	s.write("store.key", replicaKey)
	return fmt.Sprintf("state = './state-${REPLICA}'\ndatabase = '%s'\nkey_file = './store.key'", s.postgres)
}

func (s *site) storage() config.Storage {
	if s.postgres == "" {
		return config.Storage{State: s.path("state")}
	}
	return config.Storage{State: s.path("state"), Database: s.postgres, KeyFile: s.path("store.key")}
}

func newReplica() string { return "REPLICA=" + rand.Text() }

func TestAToolWithAHugeNameSpoilsNoOther(t *testing.T) {
	var name string
	for range 300 {
		name += rand.Text() // which PostgreSQL cannot compress
	}
	s := newSite(t)
	s.server("up", script{Tools: tools("echo", name, name[:512])})
	g := s.configure(allowAll).serve()
	equal(t, "tools", len(g.ToolNames()), 2)
	ran(t, g.Call("echo", "{}"))
	g.awaitLog("over 512 bytes", 1)
}

func TestAStoreMovesToReplicasThatOutliveTheirDatabase(t *testing.T) {
	const rules = `review.hold = "10m"
		rules = [{ tools = ["pay"], decision = "review", review = { grant = { for = "15m", same = ["/to"] } } }, { tools = ["echo"], decision = "allow" }]`
	s := newSite(t)
	server := pgtest.Start(t)
	url, err := server.NewDatabase()
	check(t, err)
	up := s.server("up", script{Tools: tools("pay", "echo")})
	old := s.configure(rules).serve()
	granted := old.BeginCall("pay", `{"to":"bo"}`)
	s.run("approve", old.awaitHeld(1), "--grant")
	ran(t, granted.Wait())

	s.write("tollgate.toml", strings.Replace(s.read("tollgate.toml"), "state = './state'", "state = '${STATE}'\ndatabase = '${DATABASE}'\nkey = '${KEY}'", 1))
	s.env = append(s.env, "STATE=state", "DATABASE="+url, "KEY="+s.read("state/key"))
	var said string
	refuses := func(want string, env ...string) {
		t.Helper()
		cmd := s.command("serve")
		cmd.Env = append(cmd.Env, env...)
		out, err := cmd.CombinedOutput()
		if contains(t, string(out), want); err == nil {
			t.Fatal("it started")
		}
		said += string(out)
	}
	refuses("run `tollgate store move`")
	contains(t, s.run("store", "move"), "Its log verifies")
	contains(t, old.Call("echo", `{}`).Text(), "has moved to PostgreSQL")
	refuses("restore the right one", "STATE=other", "KEY="+replicaKey)
	refuses("KEY is empty", "KEY=")
	refuses("password authentication failed", "DATABASE="+strings.Replace(url, "@", "x@", 1))

	var replicas []*gateway
	for i := range 3 {
		s.env = append(s.env, fmt.Sprint("STATE=replica", i))
		replicas = append(replicas, s.serve())
		ran(t, replicas[i].Call("pay", fmt.Sprintf(`{"to":"bo","n":%d}`, i)))
	}
	waiting := replicas[0].BeginCall("pay", `{"to":"cy"}`)
	id := replicas[0].awaitHeld(1)

	server.Crash()
	for _, g := range replicas {
		denied(t, g.Call("echo", `{}`), "unrecorded")
		answer := g.Call("echo", `{}`)
		contains(t, answer.Text(), "cannot be reached")
		said += answer.Text()
	}
	refuses("cannot be reached")
	check(t, server.Resume())
	for _, g := range replicas {
		ran(t, g.Call("echo", `{}`))
	}
	s.run("approve", id)
	ran(t, waiting.Wait())
	equal(t, "calls", len(up.Calls()), 8)

	s.run("store", "backup", s.path("backup.db"))
	ran(t, replicas[1].Call("pay", `{"to":"bo"}`))
	for _, g := range replicas {
		g.stop()
		said += g.stderr.String()
	}
	contains(t, s.run("store", "restore", s.path("backup.db"), "--replace", s.path("aside.db")), "1 grant", "Its log verifies")
	for i := range replicas {
		s.env = append(s.env, fmt.Sprint("STATE=replica", i))
		s.run("audit", "verify")
		if _, err := os.Stat(s.path(fmt.Sprint("replica", i, "/tollgate.db"))); !errors.Is(err, os.ErrNotExist) {
			t.Error("a replica has a database of its own:", err)
		}
	}
	equal(t, "grants", mcptest.Parse(s.run("grants", "--json")).Each(""), nil)
	lacks(t, said+s.run("audit", "log"), pgtest.Password)
}
