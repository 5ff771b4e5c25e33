package govern_test

import (
	"fmt"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

func TestEachEditOfTheActiveSetIsFoundAndCanBeRecoveredFrom(t *testing.T) {
	const (
		row     = " WHERE path = 'b' AND version = 2"
		setBack = "DELETE FROM policy_set; INSERT INTO policy_set SELECT * FROM old_set;"
	)
	for name, c := range map[string]struct{ sql, cause, left string }{
		"a version is edited":      {"UPDATE policy_versions SET sealed = zeroblob(80)" + row, "b@2 was edited", "[a@1] [b@2]"},
		"a version is deleted":     {"DELETE FROM policy_versions" + row, "b@2 was deleted", "[a@1] [b@2]"},
		"a version is swapped":     {"UPDATE policy_versions SET sealed = (SELECT sealed FROM old_versions WHERE path = 'b' AND version = 1)" + row, "b@2 was edited", "[a@1] [b@2]"},
		"a version is put back":    {"UPDATE policy_versions SET sealed = (SELECT sealed FROM old_versions" + row + ")" + row, "b@2 was edited", "[a@1] [b@2]"},
		"a module is edited":       {"UPDATE policy_modules SET body = zeroblob(length(body))", "guests.wasm of a@1", "[b@2] [a@1]"},
		"a module is deleted":      {"DELETE FROM policy_modules", "guests.wasm of a@1", "[b@2] [a@1]"},
		"the list is edited":       {"UPDATE policy_set SET sealed = zeroblob(80)", "was edited", "[a@1 b@2] []"},
		"the list is deleted":      {"DELETE FROM policy_set", "was deleted", "[a@1 b@2] []"},
		"the list is put back":     {setBack, "as an older copy would", "[a@1 b@2] []"},
		"an old version is marked": {"DELETE FROM policy_set; UPDATE policy_versions SET state = iif(version = 1, 'ratified', 'rejected')", "was deleted", "[a@1 b@2] []"},
		"the tables are put back":  {setBack + "DELETE FROM policy_versions; INSERT INTO policy_versions SELECT * FROM old_versions", "as an older copy would", "[a@1] [b@2]"},
		"an old list is numbered":  {"UPDATE policy_set SET sealed = (SELECT sealed FROM old_set)", "was edited", "[a@1 b@2] []"},
		"all is deleted":           {"DELETE FROM policy_set; DELETE FROM policy_versions", "as an older copy would", "[] [a@1 b@2]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "stored.ratify.role = 'lead'")
			s.enact("a", rule("policy = 'guests.wasm#prefix'; settings.root = '/'"), guests(t))
			s.enact("b", allow)
			next := s.supersede("b", deny)
			s.sql("CREATE TABLE old_set AS SELECT * FROM policy_set; CREATE TABLE old_versions AS SELECT * FROM policy_versions")
			s.must(s.ratify(ana, next))
			fails(t, stored.ErrConflict, "sound")(s.Salvage(t.Context()))

			s.sql(c.sql)
			fails(t, stored.ErrDamaged, c.cause)(loader.ReadStored(s.Ledger, ""))
			fails(t, stored.ErrDamaged, "tollgate policy recover")(s.Evaluate(t.Context(), local, govern.Question{Tool: "pay"}))
			left, err := s.Salvage(t.Context())
			check(t, err)
			equal(t, "kept and lost", fmt.Sprint(left.Kept, left.Lost), c.left)
			fails(t, review.ErrRole, "lead")(nil, s.Recover(t.Context(), bo, left, "why"))
			fails(t, review.ErrReason, "reason")(nil, s.Recover(t.Context(), ana, left, ""))
			fails(t, stored.ErrConflict, "changed again")(nil, s.Recover(t.Context(), ana, govern.Salvage{Kept: []string{"other@1"}}, "why"))
			check(t, s.Recover(t.Context(), ana, left, "why"))
			found, err := loader.ReadStored(s.Ledger, "")
			check(t, err)
			equal(t, "policies in force", len(found.Sources), len(left.Kept))
			s.enact("c", deny)
		})
	}
}

func TestRecoveryBringsNoRetiredPolicyBack(t *testing.T) {
	s := newSite(t, openAll)
	s.enact("p", allow)
	s.sql("CREATE TABLE old_set AS SELECT * FROM policy_set")
	s.must(s.ratify(ana, s.must(s.Retire(t.Context(), agent, "p"))))
	s.sql("DELETE FROM policy_set; INSERT INTO policy_set SELECT * FROM old_set")
	left, err := s.Salvage(t.Context())
	check(t, err)
	check(t, s.Recover(t.Context(), bo, left, "why"))
	s.judges("pay", "", "deny default")
}

func TestEditingAProposalsRowRatifiesNothing(t *testing.T) {
	s := newSite(t, openAll)
	s.enact("a", rule("tools = ['other']; decision = 'deny'"))
	v := s.propose("p", allow)
	s.sql("UPDATE policy_versions SET state = 'ratified'")
	s.judges("pay", "", "deny default")
	s.sql("UPDATE policy_versions SET sealed = zeroblob(80) WHERE path = 'p'")
	fails(t, stored.ErrConflict, "p@1 is damaged")(s.ratify(ana, v))

	v = s.propose("q", rule("policy = 'guests.wasm#prefix'; settings.root = '/'"), guests(t))
	s.sql("UPDATE policy_modules SET body = zeroblob(8)")
	fails(t, stored.ErrConflict, "was edited")(s.ratify(ana, v))
}
