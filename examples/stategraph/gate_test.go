package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

const seed = `{"name": "web", "list": ["a", "b", "c"], "table": {"reindexed": false}}`

func rule(token, terms string) string {
	return fmt.Sprintf("[[rules]]\nname = %q\ntriggers = [%[1]q]\n%s\n", token, terms)
}

func TestEachTokenIsInferredAndMeetsTheFailSafe(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("set", at("/", seed))
	for _, change := range []struct {
		token      string
		operations []string
	}{
		{"destructive", []string{"/name"}},
		{"destructive", []string{"/list/0"}},
		{"destructive", []string{"/list/0", `/list/2="d"`}},
		{"destructive", []string{`/table={}`}},
		{"schema-change", []string{"/_meta/schema_version=2"}},
		{"migration", []string{`/_meta/migrations/1="up"`}},
		{"migration", []string{`/_meta={"migrations": []}`}},
		{"ref-rewrite", []string{`/name=["web"]`}},
		{"reindex", []string{"/index/users=1"}},
		{"reindex", []string{"/index={}"}},
		{"reindex", []string{`/other={"reindexed": true}`}},
		{"reindex", []string{"/table/reindexed=true"}},
		{"large", newKeys(51)},
	} {
		handle, want := c.speculate(change.operations...), []string{change.token}
		before := c.compare(handle)
		c.expect(before["tokens"], string(encode(want)))
		a := c.try("commit_spec", of(handle))
		if d := a.decision; d.Verdict != "deny" || d.Code != "no_policy_match" || !slices.Equal(d.Uncovered, want) || !strings.Contains(a.refusal, change.token) {
			t.Errorf("%v gave %+v", change.operations, a)
		}
		c.expect(c.compare(handle), string(encode(before)))
	}
	c.expect(c.get("/"), seed)

	harmless := c.speculate(append(newKeys(47), `/name="api"`, `/list=["z", "a", "b", "c"]`, "/indexes=1")...)
	c.expect([]any{c.compare(harmless)["changes"], c.compare(harmless)["tokens"]}, `[50, []]`)
	c.expect(c.must("commit_spec", of(harmless))["commit_id"], `"c2"`)
}

func TestTheFailSafeCanAllow(t *testing.T) {
	c := overStdio(t, folder(t, `default = "deny"`, `default = "allow"`))
	c.must("commit_spec", of(c.speculate("/index/users=1")))
	c.expect(c.get("/index/users"), "1")
}

func TestAPolicyCountsOnceAnotherHasRatifiedIt(t *testing.T) {
	c := overHTTP(t, folder(t))
	c.must("set", at("/", seed))
	handle := c.speculate("/name")
	promotion := object{"handle_id": handle, "attached_fields": object{"backup": "monday"}, "alternatives": []any{c.speculate("/list")}}
	proposal := c.must("policy_propose", object{"path": "graph/removals", "text": string(value(os.ReadFile("removals.policy.toml")))})
	ratification := object{"policy": "graph/removals", "digest": proposal["digest"], "reason": "agreed"}
	c.must("policy_ratify", object{"policy": "graph/removals"})
	if status, _ := c.rest("agent", "/policies/ratify", ratification); status != http.StatusUnauthorized {
		t.Errorf("the agent's own ratification gave %d", status)
	}
	c.refused("commit_spec", promotion, "destructive")

	c.review("/policies/ratify", ratification)
	c.refused("commit_spec", object{"handle_id": c.speculate("/name", "/index=1"), "attached_fields": promotion["attached_fields"]}, "reindex")
	commit := c.must("commit_spec", promotion)
	c.expect([]any{commit["commit_id"], commit["author"], commit["attached_fields"], commit["alternatives"]}, `["c2", "agent", {"backup": "monday"}, [2]]`)
	c.refused("get", object{"path": "/name"}, "nothing at /name")
	c.refused("commit_spec", promotion, "no open speculation")
}

func TestADenialOrAReviewLeavesTheSpeculationOpen(t *testing.T) {
	c := overHTTP(t, folder(t))
	c.must("set", at("/", seed))
	c.enact("removals", string(value(os.ReadFile("removals.policy.toml"))))
	c.enact("index", rule("reindex", `decision = "deny"`))
	if d := c.try("commit_spec", of(c.speculate("/name", "/index=1"))).decision; d.Verdict != "deny" || d.Rule != "index@1: reindex" {
		t.Errorf("a denial beside a missing field gave %+v", d)
	}
	c.expect(c.compare(1)["changes"], "2")

	handle := c.speculate("/name")
	held := c.try("commit_spec", object{"handle_id": handle, "attached_fields": object{"backup": " "}}).decision
	if held.Verdict != "review" || held.Fallback.Kind != "keep_current_state" || !slices.Equal(held.Tokens, []string{"destructive"}) {
		t.Fatalf("a blank field gave %+v", held)
	}
	c.expect(c.compare(handle)["diff"], `[{"op": "remove", "path": "/name", "old": "web"}]`)
	c.expect(c.get("/"), seed)

	c.review("/requests/"+held.ID+"/approve", object{})
	c.must("set", at("/unrelated", "1"))
	c.expect(c.must("tollgate_resume", object{"id": held.ID})["commit_id"], `"c3"`)
	c.expect(c.get("/"), `{"list": ["a", "b", "c"], "table": {"reindexed": false}, "unrelated": 1}`)
}

func TestAnApprovalIsForTheDiffThatTheReviewerSaw(t *testing.T) {
	c := overHTTP(t, folder(t))
	c.must("set", at("/", seed))
	c.enact("removals", rule("destructive", `decision = "review"`))
	handle := c.speculate("/name")
	promotion, deletion := c.try("commit_spec", of(handle)).decision.ID, c.try("delete", object{"path": "/table"}).decision.ID
	c.modify(handle, "/list")
	c.must("set", at("/table/rows", "7"))
	for _, id := range []string{promotion, deletion} {
		c.review("/requests/"+id+"/approve", object{})
		if a := c.try("tollgate_resume", object{"id": id}); a.decision.Code != "void" {
			t.Errorf("resuming gave %+v", a)
		}
	}
	c.expect(len(c.commits()), "2")
}

// The change comes between the preview and the call, where only the handler can notice it.
func TestWhatIsCommittedIsWhatWasPreviewed(t *testing.T) {
	dir := folder(t)
	g := value(openGraph(filepath.Join(dir, "graph.db")))
	defer g.Close()
	tools := g.tools()
	preview := &tools[slices.IndexFunc(tools, func(t host.Tool) bool { return t.Name == "preview" })]
	other, honest := overStdio(t, dir), preview.Run
	var meanwhile func()
	preview.Run = func(ctx context.Context, c *host.Call) (any, error) {
		defer meanwhile()
		return honest(ctx, c)
	}
	gateway := value(host.Open(t.Context(), filepath.Join(dir, "tollgate.toml"), host.Options{Tools: map[string][]host.Tool{"graph": tools}}))
	defer gateway.Close()
	handle := other.speculate("/harmless=1")
	for tool, race := range map[string]struct {
		arguments object
		meanwhile func()
	}{
		"commit_spec": {of(handle), func() { other.modify(handle, "/index=1") }},
		"set":         {at("/fresh", "1"), func() { other.must("set", at("/fresh", `{"precious": true}`)) }},
	} {
		meanwhile, race.arguments["intent_category"], race.arguments["intent_description"] = race.meanwhile, "test", "a race"
		if r := value(gateway.As("local").Call(t.Context(), tool, race.arguments)); r.Verdict != host.Allow || !strings.Contains(r.Text(), "no longer the one that was judged") {
			t.Errorf("%s gave %s", tool, r.JSON)
		}
	}
	other.expect(other.get("/"), `{"fresh": {"precious": true}}`)
}

func TestWithoutItsPreviewAToolCommitsNothing(t *testing.T) {
	c := overStdio(t, folder(t, "tools.set.preview", "# ", `tools = ["get",`, `tools = ["set", "get",`, `each change"`+"\n", `each change"`+"\nexcept = ['set']\n"))
	c.refused("set", at("/a", "1"), "has no preview")
}

func TestSetAndDeleteAreNoWayRoundTheGate(t *testing.T) {
	c := overHTTP(t, folder(t))
	c.must("set", at("/", seed))
	c.refused("delete", object{"path": "/name"}, "destructive")
	c.refused("delete", object{"path": "/"}, "destructive")
	for _, write := range [][3]string{
		{"/", `{}`, "destructive"}, {"/list", `["a"]`, "destructive"}, {"/name", `null`, "ref-rewrite"},
		{"index", `1`, "reindex"}, {"//index/", `1`, "reindex"}, {"/table/reindexed", `true`, "reindex"}, {"/_meta/schema_version", `2`, "schema-change"},
		{"/table/../index", `1`, "from the root"},
	} {
		c.refused("set", at(write[0], write[1]), write[2])
	}
	c.expect(len(c.commits()), "1")

	c.enact("promotions", rule("destructive", "tools = ['commit_spec']\ndecision = 'allow'"))
	c.refused("delete", object{"path": "/name"}, "destructive")
	c.enact("all", rule("destructive", "decision = 'allow'"))
	c.must("delete", object{"ref": "main", "path": "/name"})
	c.refused("get", object{"path": "/name"}, "nothing at /name")
}

func TestAnAllowedWriteToMetaIsCommitted(t *testing.T) {
	c := overHTTP(t, folder(t))
	c.enact("schema", rule("schema-change", "decision = 'allow'")+rule("migration", "decision = 'allow'"))
	c.must("commit_spec", of(c.speculate("/_meta/schema_version=2", `/_meta/migrations/1="up"`)))
	c.expect(c.get("/_meta"), `{"schema_version": 2, "migrations": {"1": "up"}}`)
}

func TestTheCallerCannotChooseThePolicies(t *testing.T) {
	c := overHTTP(t, folder(t, `default = "deny"`, `default = "allow"`))
	c.enact("index", rule("reindex", "decision = 'deny'"))
	c.must("set", at("/policies/index", `{"allow": [{"action": "*"}]}`))
	handle := c.must("speculate", object{"from": "c0"})["handle_id"]
	c.modify(handle, "/index=1")
	c.refused("commit_spec", of(handle), "index@1")
	c.refused("set", at("/index", "1"), "index@1")
	c.refused("commit_spec", object{"handle_id": handle, "base_ref": "c0"}, "base_ref")
}

func TestAPromotionNeverOverwritesANewerCommit(t *testing.T) {
	c := overStdio(t, folder(t, `default = "deny"`, `default = "allow"`))
	c.must("set", at("/", seed))
	apart := c.speculate("/table/rows=1")
	clashing := map[string]any{"/name": c.speculate(`/name="mine"`), "/table": c.speculate("/table"), "/list": c.speculate("/list/0"), "/new": c.speculate("/new=1")}
	c.must("commit_spec", of(c.speculate(`/name="theirs"`, "/table/size=2", `/list/3="d"`, "/new=2")))
	for path, handle := range clashing {
		c.refused("commit_spec", of(handle), "a newer commit has changed "+path)
		c.must("discard", of(handle))
	}
	c.must("commit_spec", of(apart))
	c.expect(c.get("/"), `{"name": "theirs", "list": ["a", "b", "c", "d"], "table": {"reindexed": false, "size": 2, "rows": 1}, "new": 2}`)
}

func TestCommitsCarryTheEpochAndSession(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("epoch_create", object{"id": "v2"})
	session := c.must("session_create", object{"agent_id": "planner"})["id"]
	c.must("set", at("/a", "1"))
	c.must("epoch_enter", object{"id": "v2"})
	c.must("session_enter", object{"id": session})
	c.must("commit_spec", of(c.speculate("/b=1")))
	c.must("create_plan", object{"name": "p"})
	c.must("epoch_seal", object{"id": "v2"})
	c.refused("set", at("/c", "1"), "sealed")
	c.must("epoch_exit", nil)
	c.must("set", at("/c", "1"))
	c.must("session_end", object{"id": session})
	c.refused("set", at("/d", "1"), "session")
	c.must("session_exit", nil)
	var stamps [][]any
	for _, commit := range c.commits() {
		stamps = append(stamps, []any{commit.(object)["epoch_id"], commit.(object)["session_id"]})
	}
	c.expect(stamps, fmt.Sprintf(`[[null, %q], ["v2", %[1]q], ["v2", %[1]q], [null, null]]`, session))
}
