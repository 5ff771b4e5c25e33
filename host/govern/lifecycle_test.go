package govern_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

func TestPaths(t *testing.T) {
	s := newSite(t, "")
	for _, path := range []string{"", "/", "A", "a b", "a//b", "a/", "-a", "a/_b", "a.b", "../a", "a@1", "a\n", "//a", strings.Repeat("a", 201), "history", "a/history/b", "_meta"} {
		fails(t, stored.ErrInvalid, "path")(s.Propose(t.Context(), agent, govern.Draft{Path: path, Text: deny}))
	}
	equal(t, "the name", s.propose("/billing/0_a-b", deny).Name, "billing/0_a-b@1")
}

func TestProposeMakesVersionOneAndChangesNothing(t *testing.T) {
	s, before := newSite(t, openAll), time.Now().Add(-time.Second)
	v := s.propose("p", "description = 'why'\n"+allow)
	equal(t, "the record", fmt.Sprintf("%d %s %s %s %s %v %q", v.Number, v.State, v.ProposedBy, v.Description, v.Severity, v.Ratifications, v.Supersedes), `1 proposed local why low [] ""`)
	equal(t, "its times", v.ProposedAt.After(before) && v.RatifiedAt.IsZero(), true)
	s.judges("pay", "", "deny default")

	fails(t, stored.ErrConflict, "taken by the proposal p@1")(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: deny}))
	s.must(s.ratify(ana, v))
	fails(t, stored.ErrConflict, "taken by p@1")(s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: deny}))
	for _, claim := range []string{"version = 7", "ratified_by = 'ana'", "proposed_by = 'bo'", "supersedes = 'p@1'"} {
		fails(t, stored.ErrInvalid, "unknown key")(s.Propose(t.Context(), agent, govern.Draft{Path: "q", Text: claim + "\n" + allow}))
		fails(t, stored.ErrInvalid, "unknown key")(s.Supersede(t.Context(), agent, govern.Draft{Path: "p", Text: claim + "\n" + allow}))
	}
}

func TestRatifyRecordsWhoWhenAndWhy(t *testing.T) {
	s := newSite(t, openAll)
	v := s.propose("p", allow)
	fails(t, stored.ErrInvalid, "no name")(s.ratify(review.Reviewer{Name: " "}, v))
	fails(t, stored.ErrNotFound, "q")(s.Ratify(t.Context(), ana, govern.Decision{Policy: "q", Digest: v.Digest}))
	done := s.must(s.ratify(ana, v))
	vote := done.Ratifications[0]
	equal(t, "the record", fmt.Sprintf("%s %s %s %s %t", done.Name, done.State, vote.Name, vote.Reason, vote.Time.Equal(done.RatifiedAt) && !vote.Time.IsZero()), "p@1 active ana agreed true")
	s.judges("pay", "", "allow p@1")
	fails(t, stored.ErrConflict, "p@1 is ratified")(s.ratify(bo, v))
}

func TestNobodyRatifiesTheirOwnProposal(t *testing.T) {
	s := newSite(t, openAll)
	for i, proposer := range []govern.Actor{
		{Reviewer: ana},
		{Reviewer: review.Reviewer{Name: "ANA"}, Principal: true},
		{Reviewer: review.Reviewer{Name: "oidc:7"}, Principal: true},
		{Reviewer: review.Reviewer{Name: "her old name", Subject: "7"}},
	} {
		v := s.must(s.Propose(t.Context(), proposer, govern.Draft{Path: fmt.Sprint("p", i), Text: allow}))
		fails(t, review.ErrSelfApproval, "their own proposal")(s.ratify(review.Reviewer{Name: "ana", Subject: "7", Owner: true}, v))
	}
	s.judges("pay", "", "deny default")
}

func TestOnlyWhatWasSeenIsRatified(t *testing.T) {
	s := newSite(t, openAll)
	seen := s.propose("p", deny)
	s.must(s.Withdraw(agent, govern.Decision{Policy: "p"}))
	s.propose("p", allow)
	fails(t, stored.ErrConflict, "not have the digest that you saw")(s.Ratify(t.Context(), ana, govern.Decision{Policy: "p", Digest: seen.Digest}))
	fails(t, stored.ErrConflict, "p@1 is withdrawn")(s.ratify(ana, seen))
	for _, digest := range []string{"", s.must(s.Show("p")).Digest[:8]} {
		fails(t, stored.ErrInvalid, "digest")(s.Ratify(t.Context(), ana, govern.Decision{Policy: "p", Digest: digest}))
	}
	s.judges("pay", "", "deny default")
}

func TestRatifyingMeetsTheConfigsTerms(t *testing.T) {
	s := newSite(t, openAll+"stored.ratify = { role = 'lead', approvers = 2, reason = true, passkey = true }")
	v := s.propose("p", allow)
	signed := func(who review.Reviewer) review.Reviewer { who.Passkey = devices[who.Name].CredentialID(); return who }
	fails(t, review.ErrRole, "lead")(s.ratify(signed(bo), v))
	fails(t, review.ErrPasskey, "passkey")(s.ratify(ana, v))
	fails(t, review.ErrReason, "reason")(s.Ratify(t.Context(), signed(ana), govern.Decision{Policy: "p", Digest: v.Digest}))
	equal(t, "after one", s.must(s.ratify(signed(ana), v)).State, stored.Proposed)
	fails(t, review.ErrRepeated, "already")(s.ratify(signed(ana), v))
	s.judges("pay", "", "deny default")
	s.must(s.ratify(signed(cy), v))
	s.judges("pay", "", "allow p@1")
}

func TestReplacingARuleNeedsWhatItAsksOfAnApproval(t *testing.T) {
	s := newSite(t, "default = 'allow'")
	s.enact("p", rule("decision = 'review'; review = { role = 'lead', approvers = 2 }"))
	v := s.must(s.Retire(t.Context(), govern.Actor{Reviewer: ana}, "p"))
	s.must(s.ratify(bo, v))
	equal(t, "with one lead", s.must(s.ratify(cy, v)).State, stored.Proposed)
	s.judges("pay", "", "review p@1")
	equal(t, "with the proposer as the other", s.must(s.ratify(ana, v)).State, stored.Retired)
	s.judges("pay", "", "allow default")

	s.enact("q", rule("decision = 'review'; review = { role = 'lead' }"))
	v = s.must(s.Retire(t.Context(), govern.Actor{Reviewer: ana}, "q"))
	equal(t, "with the proposer alone", s.must(s.ratify(ana, v)).State, stored.Proposed)
}

func TestTheOldVersionHoldsUntilTheNewOneIsRatified(t *testing.T) {
	s := newSite(t, openAll)
	fails(t, stored.ErrNotFound, "propose one")(s.Supersede(t.Context(), agent, govern.Draft{Path: "p", Text: deny}))
	s.enact("p", allow)
	next := s.supersede("p", deny)
	equal(t, "the proposal", fmt.Sprint(next.Name, " ", next.State, " ", next.Supersedes, next.Ratifications), "p@2 proposed p@1[]")
	equal(t, "its diff", next.Diff, "--- p@1\n+++ p@2\n@@ -1,2 +1,2 @@\n [[rules]]\n-decision = 'allow'\n+decision = 'deny'\n")
	s.judges("pay", "", "allow p@1")
	tried, err := s.Evaluate(t.Context(), local, govern.Question{Tool: "pay", Proposal: "p"})
	check(t, err)
	equal(t, "under the proposal", ruling(tried), "deny p@2")

	s.must(s.ratify(ana, next))
	s.judges("pay", "", "deny p@2")
	equal(t, "the history", s.states(s.History("p")), "p@1 superseded, p@2 active")
}

func TestRejectWithdrawAndRetire(t *testing.T) {
	s := newSite(t, openAll)
	s.enact("p", allow)
	s.supersede("p", deny)
	fails(t, stored.ErrConflict, "who alone can withdraw")(s.Withdraw(govern.Actor{Reviewer: bo}, govern.Decision{Policy: "p"}))
	equal(t, "the rejection", s.must(s.Reject(bo, govern.Decision{Policy: "p", Reason: "no"})).Closing.Reason, "no")
	fails(t, stored.ErrConflict, "no longer a proposal")(s.Reject(bo, govern.Decision{Policy: "p@1"}))
	s.supersede("p", deny)
	s.must(s.Withdraw(agent, govern.Decision{Policy: "p", Reason: "an agent's words"}))
	retirement := s.must(s.Retire(t.Context(), agent, "p"))
	s.judges("pay", "", "allow p@1")
	s.must(s.ratify(ana, retirement))
	s.judges("pay", "", "deny default")
	s.enact("p", deny)
	equal(t, "the history", s.states(s.History("p")), "p@1 superseded, p@2 rejected, p@3 withdrawn, p@4 retired, p@5 active")

	var logged []string
	for e, err := range s.Ledger.Events(t.Context(), audit.Filter{}) {
		check(t, err)
		logged = append(logged, strings.TrimSpace(fmt.Sprint(strings.TrimPrefix(e.Type, "policy_"), " ", e.Rule, " ", e.Principal, e.Reviewer, " ", e.Reason)))
	}
	equal(t, "each write is an event", logged, []string{
		"proposed p@1 local", "ratified p@1 ana agreed", "proposed p@2 local", "rejected p@2 bo no", "proposed p@3 local", "withdrawn p@3 local",
		"proposed p@4 local", "ratified p@4 ana agreed", "proposed p@5 local", "ratified p@5 ana agreed",
	})
}

func TestListShowAndHistory(t *testing.T) {
	s := newSite(t, "")
	for _, path := range []string{"b", "ab", "a/x"} {
		s.enact(path, deny)
	}
	s.must(s.ratify(ana, s.supersede("b", "# second\n"+deny)))
	s.supersede("b", "# third\n"+deny)
	s.propose("a/new", deny)
	for filter, want := range map[govern.Filter]string{
		{}:                             "a/x@1 active, ab@1 active, b@2 active",
		{Prefix: "a"}:                  "a/x@1 active, ab@1 active",
		{Prefix: "/a/", Status: "all"}: "a/new@1 proposed, a/x@1 active",
		{Prefix: "%"}:                  "",
		{Status: "proposed"}:           "a/new@1 proposed, b@3 proposed",
		{Prefix: "b", Status: "all"}:   "b@2 active, b@3 proposed",
	} {
		equal(t, fmt.Sprint(filter), s.states(s.List(filter)), want)
	}
	fails(t, stored.ErrInvalid, "not a status")(s.List(govern.Filter{Status: "old"}))

	for name, want := range map[string]string{"b": "b@2 # second\n", "b@1": "b@1 ", "b@3": "b@3 # third\n", "a/new": "a/new@1 "} {
		v := s.must(s.Show(name))
		equal(t, name, v.Name+" "+v.Text, want+deny)
	}
	fails(t, stored.ErrNotFound, "b@4")(s.Show("b@4"))
	fails(t, stored.ErrNotFound, "c")(s.Show("c"))
	fails(t, stored.ErrInvalid, "not a version")(s.Show("b@0"))
	equal(t, "the history", s.states(s.History("b")), "b@1 superseded, b@2 active, b@3 proposed")
	fails(t, stored.ErrNotFound, "c")(s.History("c"))
}

func TestAPolicyIsActiveFromItsStartToItsEnd(t *testing.T) {
	_, _ = engine() // outside the bubble
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, openAll)
		s.enact("p", "active_from = 2000-01-01T02:00:00+01:00\n"+allow)
		at := func(wait time.Duration, ruling, history string) {
			t.Helper()
			time.Sleep(wait)
			s.judges("pay", "", ruling)
			equal(t, "the history", s.states(s.History("p")), history)
		}
		at(time.Hour-time.Microsecond, "deny default", "p@1 scheduled")
		equal(t, "those that are active", s.states(s.List(govern.Filter{})), "")
		at(time.Microsecond, "allow p@1", "p@1 active")
		s.must(s.ratify(ana, s.supersede("p", "active_from = '2000-01-01T02:00:00Z'\nexpires_at = 2000-01-01 03:00:00Z\n"+rule("decision = 'review'"))))
		late := s.propose("late", "expires_at = 2000-01-01T02:00:00Z\n"+allow)
		at(0, "allow p@1", "p@1 active, p@2 scheduled")
		at(2*time.Hour-time.Microsecond, "review p@2", "p@1 superseded, p@2 active")
		at(time.Microsecond, "deny default", "p@1 superseded, p@2 expired")
		fails(t, stored.ErrInvalid, "expired already")(s.ratify(ana, late))
	})
}

func TestOfRacingProposalsAndDecisionsOneWins(t *testing.T) {
	s := newSite(t, "")
	race := func(do func(i int) error) (won int) {
		var racing sync.WaitGroup
		errs := make([]error, 8)
		for i := range errs {
			racing.Go(func() { errs[i] = do(i) })
		}
		racing.Wait()
		for _, err := range errs {
			if err == nil {
				won++
			}
		}
		return won
	}
	equal(t, "proposals", race(func(int) error {
		_, err := s.Propose(t.Context(), agent, govern.Draft{Path: "p", Text: deny})
		return err
	}), 1)
	v := s.must(s.Show("p"))
	equal(t, "decisions", race(func(i int) (err error) {
		if i%2 == 0 {
			_, err = s.ratify(ana, v)
		} else {
			_, err = s.Reject(bo, govern.Decision{Policy: "p"})
		}
		return err
	}), 1)
}

func TestAVoteCountsOnlyWhileItsReviewerCouldGiveIt(t *testing.T) {
	for name, earlier := range map[string]review.Reviewer{
		"removed": {Name: "dee", Roles: []string{"lead"}}, "demoted": {Name: "bo", Roles: []string{"lead"}}, "the owner": {Name: "owner", Owner: true},
		"a replaced token": {Name: "ana", Roles: []string{"lead"}, TokenSHA256: "stolen"}, "a removed passkey": {Name: "ana", Roles: []string{"lead"}, Passkey: "lost"},
	} {
		s := newSite(t, openAll+"stored.ratify = { role = 'lead', approvers = 2 }")
		v := s.propose("p", allow)
		s.must(s.ratify(earlier, v))
		equal(t, name, s.must(s.ratify(ana, v)).State, stored.Proposed)
		equal(t, name, s.must(s.ratify(cy, v)).State, stored.Active)
	}
}

func TestAProposalCanBeRatifiedAfterItsTermsHaveEased(t *testing.T) {
	for _, who := range []review.Reviewer{ana, cy} {
		s := newSite(t, openAll+"stored.ratify = { role = 'lead', approvers = 2 }")
		v := s.propose("p", allow)
		s.must(s.ratify(ana, v))
		s.configure(openAll + "stored.ratify.role = 'lead'")
		fails(t, review.ErrRole, "lead")(s.ratify(bo, v))
		s.judges("pay", "", "deny default")
		equal(t, who.Name, s.must(s.ratify(who, v)).State, stored.Active)
	}
}
