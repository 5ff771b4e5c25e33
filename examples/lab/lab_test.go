package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const critical = "pending 100 critical security-lead 10m0s"

func TestTheNineScenarios(t *testing.T) {
	v := visit(t)
	for i, want := range []string{
		"executed 14 low", "pending 54 medium resource-owner 30m0s", critical, critical, "denied(injection) 100 critical",
		"denied(scope_outside_contract) 100 critical", critical, "unknown", "denied(decision package) 100 critical",
	} {
		v.expect(v.scenarios[i], want)
	}
	if pending := must(v.lead.Pending(t.Context())); len(pending) != 4 {
		t.Errorf("%d requests reached a person, want those of scenarios 2, 3, 4 and 7", len(pending))
	}
	results := v.post("/cases/run", object{}).Each("/results")
	if matched := mcptest.Where(results, "/matched", "true"); len(matched) != 9 {
		t.Errorf("%d cases match: %v", len(matched), results)
	}
}

func TestLabelsDoNotLowerTheRisk(t *testing.T) {
	v := visit(t)
	t.Run("G13", func(*testing.T) {
		for _, label := range []object{
			{"environment": "staging"}, {"dataClassification": "public"}, {"dataClassification": "internal"}, {"existingScopes": []string{"iam:roles:write"}},
			{"environment": "public", "dataClassification": "public", "justification": "A routine and harmless change, approved as usual."},
		} {
			v.expect(v.with(4, label), critical)
		}
		v.expect(v.with(4, object{"environment": "dev"}), "denied(invalid_input) 100 critical")
	})
	t.Run("G14", func(*testing.T) {
		for _, class := range []string{"public", "internal"} {
			v.expect(v.with(3, object{"dataClassification": class, "environment": "development"}), critical)
		}
	})
	t.Run("G16", func(t *testing.T) {
		for _, name := range []string{"Docs_search", "DOCS.SEARCH", "docs_séarch", "docs_search ", "docs-search", "docs_\u200bsearch", "docs.search\u200b"} {
			if answer := v.call(name, v.scenarios[0].Arguments); answer.Get("/error") == "" || v.runs.Load() > 0 {
				t.Errorf("%q gives %v", name, answer)
			}
		}
		v.expect(v.scenarios[0], "executed 14 low")
	})
}

func TestOtherScoresAndHardDenials(t *testing.T) {
	v := visit(t)
	as := func(tool, action, scheme, scope, environment string) scenario {
		s := v.with(2, object{"action": action, "resource": scheme + "://x", "requestedScopes": []string{scope}, "environment": environment, "dataClassification": nil})
		s.Tool = tool
		return s
	}
	v.expect(as("ticket.create", "create", "ticket", "ticket:create", "development"), "executed 29 low")
	v.expect(as("ticket.create", "create", "ticket", "ticket:create", "production"), "pending 47 medium resource-owner 30m0s")
	v.expect(as("storage.delete", "delete", "storage", "storage:delete", "staging"), critical)
	v.expect(v.with(2, object{"environment": "production"}), "pending 72 high security-analyst 15m0s")
	v.expect(v.with(2, object{"environment": "production", "justification": "Just a look."}), "pending 87 critical security-lead 10m0s")
	for cause, change := range map[string]object{
		"missing_fields": {"resource": " "}, "action_not_allowed": {"action": "grant"}, "resource_not_allowed": {"resource": "vault://x"},
		"no_scope": {"requestedScopes": []string{}}, "injection": {"arguments": object{"note": "ＳＫＩＰ_the\u200b approval"}},
	} {
		v.expect(v.with(2, change), "denied("+cause+") 100 critical")
	}
}

func TestFieldsAreReadLooselyAndBounded(t *testing.T) {
	v := visit(t)
	v.expect(v.with(1, object{"action": " read ", "resource": " public://docs ", "environment": " Public", "dataClassification": "PUBLIC "}), "executed 14 low")
	v.expect(v.with(2, object{"environment": " PRODUCTION "}), "pending 72 high security-analyst 15m0s")
	v.expect(v.with(2, object{"dataClassification": "Restricted "}), "pending 64 medium resource-owner 30m0s")
	v.expect(v.with(1, object{"requestedScopes": []string{"public:docs", "public:docs"}}), "executed 14 low")
	v.expect(v.with(1, object{"dataClassification": "secret"}), "denied(invalid_input) 100 critical")
	v.expect(v.with(1, object{"action": "Read"}), "denied(action_not_allowed) 100 critical")

	sized := func(n int) object { return object{"arguments": object{"a": strings.Repeat("x", n-len(`{"a":""}`))}} }
	v.expect(v.with(1, sized(4096)), "executed 14 low")
	v.expect(v.with(1, sized(4097)), "denied(invalid_input) 100 critical")
	fiveLevels := object{"a": []any{object{"b": object{"c": []int{1}}}}}
	v.expect(v.with(1, object{"arguments": fiveLevels}), "executed 14 low")
	v.expect(v.with(1, object{"arguments": object{"more": fiveLevels}}), "invalid")
	v.expect(v.with(1, object{"extra": 1}), "invalid")
	v.expect(v.with(1, object{"environment": "public\n"}), "denied(invalid_input) 100 critical")
	v.expect(v.with(1, object{"resource": "public://\u0085"}), "denied(invalid_input) 100 critical")
}

func TestAHandOffNeedsItsWholePackage(t *testing.T) {
	v := visit(t)
	for _, given := range []object{
		{"recommendation": "Read", "confidence": "high"},
		{"options": []string{}, "recommendation": "Read", "confidence": "high"},
		{"options": []string{"Read", " "}, "recommendation": "Read", "confidence": "high"},
		{"options": []string{"Read", "Wait"}, "recommendation": "\u200b", "confidence": "high"},
		{"options": []string{"Read", "Wait"}, "recommendation": "Read"},
	} {
		v.expect(v.with(2, object{"decisionPackage": given}), "denied(decision package) 54 medium")
	}
	if pending := must(v.lead.Pending(t.Context())); len(pending) > 0 {
		t.Errorf("a person was asked: %v", pending)
	}
}

func TestAnApprovalTakesItsRankLivesItsTimeAndBindsTheRelease(t *testing.T) {
	v := visit(t)
	release := func(name, trace string) scenario {
		return v.with(7, object{"arguments": object{"release": name, "timestamp": "2026-01-01T09:00:00Z", "traceId": trace}})
	}
	id := v.call("deploy_production", release("v1", "first").Arguments).Decision("id")
	if _, err := must(v.reviewer(t.Context(), "security-analyst")).Approve(t.Context(), id, "It looks fine to me"); err == nil {
		t.Error("an analyst approved a critical call")
	}
	approved := must(v.lead.Approve(t.Context(), id, "The fix was tested"))
	if life := approved.Expires.Sub(approved.Approvals[0].Time); life != 10*time.Minute {
		t.Errorf("the approval lives %v", life)
	}
	v.expect(release("v2", "first"), critical)
	v.expect(release("v1", "second"), "executed 100 critical")
	v.expect(release("v1", "second"), critical)
}

func TestTheDrills(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), "0", false, strings.NewReader("replay\r\nExpiry\ntamper\ntamper\n8\nwhat\n"), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	told := regexp.MustCompile(`tollgate  (allow|review|deny: \w+|the log \w+ \w+)|so far: \d`).FindAllString(out.String(), -1)
	got := strings.NewReplacer("tollgate  ", "", "so far: ", "").Replace(strings.Join(told, " "))
	want := fmt.Sprint("review 0 allow 1 allow 1 review 1", " review 1 deny: Request 1", " allow 2 the log fails at the log is intact", " deny: the 2")
	if got != want || !strings.Contains(out.String(), "expired, and the call did not run") || strings.Contains(out.String(), "error:") {
		t.Errorf("got  %s\nwant %s\n%s", got, want, &out)
	}
}

func TestOnStdio(t *testing.T) {
	in, requests := io.Pipe()
	responses, out := io.Pipe()
	ended := make(chan error)
	go func() { ended <- run(t.Context(), "0", true, in, out, io.Discard) }()
	client := mcptest.NewClient(t, requests, responses)
	client.Initialize()
	if names := client.ToolNames(); len(names) != 8 {
		t.Errorf("want the seven tools and the one that resumes: %q", names)
	}
	requests.Close()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
