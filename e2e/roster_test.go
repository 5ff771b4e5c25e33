package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestWhatAReviewerGaveEndsWithTheirPlaceInTheConfig(t *testing.T) {
	config := func(name, token, roles string) string {
		return fmt.Sprintf(`review.hold = "0s"
			rules = [{ decision = "review", review = { role = "lead", grant = { for = "15m", same = ["/path"] } } }]
			reviewers.cy = { token_sha256 = "%x", roles = ["lead"] }
			reviewers.%s = { token_sha256 = "%x", roles = %s }`, sha256.Sum256([]byte("cy's")), name, sha256.Sum256([]byte(token)), roles)
	}
	for change, c := range map[string]struct {
		config string
		calls  int
	}{
		"removed":      {config("di", "di's", `["lead"]`), 0},
		"a new token":  {config("bo", "bo's second", `["lead"]`), 0},
		"a role less":  {config("bo", "bo's", `[]`), 0},
		"another role": {config("bo", "bo's", `["lead", "more"]`), 2},
	} {
		t.Run(change, func(t *testing.T) {
			g, up := simple(t, config("bo", "bo's", `["lead"]`))
			g.attempt("bo's", 0, "approve", held(t, g.Call("echo", `{"path":"a"}`)), "--grant")
			other := held(t, g.Call("echo", `{"path":"b"}`))
			g.attempt("cy's", 0, "approve", other)
			g.reconfigure(c.config, 1)

			g.Call("echo", `{"path":"a"}`)
			g.Call("echo", `{"path":"a","under":"the grant"}`)
			equal(t, "calls on bo's word", len(up.Calls()), c.calls)
			equal(t, "lapses", len(where(g.events("lapse"), "/code", "reviewer_changed")), 2-c.calls)
			ran(t, g.resume(other))
		})
	}
}
