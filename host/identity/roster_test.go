package identity

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func TestAVoteEndsWithTheSubjectThatCastIt(t *testing.T) {
	var cfg config.Config
	cfg.Reviewers = []config.Reviewer{{Name: "ana", Subject: "present", Roles: []string{"lead"}}}
	for subject, want := range map[string]bool{"present": true, "replaced": false, "": true} {
		if _, listed := Today(&cfg, review.Reviewer{Name: "ana", Subject: subject, Roles: []string{"lead"}}); listed != want {
			t.Errorf("a vote with the subject %q counts: %v", subject, listed)
		}
	}
}
