package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
)

// public returns the keys as an auditor has them: printed, and read again.
func (s *site) public() []PublicKey {
	all, err := s.PublicKeys()
	check(s.t, err)
	var text strings.Builder
	for _, k := range all {
		fmt.Fprintln(&text, k)
	}
	all, err = ParsePublicKeys(text.String())
	check(s.t, err)
	return all
}

func (s *site) receipt(id string) string {
	s.t.Helper()
	var out strings.Builder
	check(s.t, s.Receipt(background, &out, id))
	return out.String()
}

func checked(text string, trusted []PublicKey) (Proof, []int64, error) {
	var held []int64
	p, err := CheckBundle(strings.NewReader(text), trusted, func(e Event) { held = append(held, e.Seq) })
	return p, held, err
}

func TestABundleProvesTheEventsThatWereChosen(t *testing.T) {
	site := newSite(t)
	rapid.Check(t, func(t *rapid.T) {
		s := site.anew(t)
		for range rapid.IntRange(0, 2).Draw(t, "rounds") {
			s.live(t)
			s.record(slices.Repeat([]Event{{Type: Decision, Epoch: "e", Tool: "\u202e", Details: []byte("\"\xff\"")}}, rapid.IntRange(0, 3).Draw(t, "stamped"))...)
		}
		f := rapid.SampledFrom([]Filter{{Epoch: "e"}, {Type: Rotated}, {Last: 3}, {After: 250, Before: 260}}).Draw(t, "filter")
		var out strings.Builder
		check(t, s.Bundle(background, &out, f))
		want := seqs(s.all(f))
		p, got, err := checked(out.String(), s.public())
		check(t, err)
		gapless := want != nil && want[len(want)-1]-want[0]+1 == int64(len(want))
		if !slices.Equal(got, want) || *p.Filter != f || p.Size != s.held().last || p.Gapless != gapless || strings.Contains(out.String(), "\u202e") {
			t.Fatal(got, want, p)
		}
	})
}

// approved logs one call that waits, is approved and runs, one that joins it, and one that uses its grant.
func (s *site) approved() {
	for _, e := range []Event{
		{Type: Decision, Call: "c1", Request: "r", Verdict: "review"},
		{Type: Decision, Call: "c2", Request: "r", Verdict: "review"},
		{Type: Approval, Request: "r", Reviewer: "ana"},
		{Type: Granted, Request: "r", Grants: []string{"g1"}},
		{Type: Decision, Call: "c1", Request: "r", Verdict: "allow"},
		{Type: Decision, Call: "c3", Request: "r", Verdict: "deny"},
		{Type: Outcome, Call: "c1", Request: "r", Outcome: call.Executed},
		{Type: Shared, Call: "c2", Request: "r", Outcome: call.Executed},
		{Type: Decision, Call: "c4", Request: "c4", Verdict: "allow", Grants: []string{"g1"}},
		{Type: Outcome, Call: "c4", Request: "c4", Outcome: call.Failed},
		{Type: Decision, Call: "c5", Verdict: "allow"},
		{Type: Decision, Call: "c6", Verdict: "deny"},
	} {
		s.add(60)
		s.record(e)
	}
}

func TestAReceiptShowsDecidedApprovedAndRun(t *testing.T) {
	s := newSite(t)
	s.approved()
	s.record(Event{Type: Decision, Call: "c7", Request: "taken back", Verdict: "review"},
		Event{Type: Approval, Request: "taken back", Reviewer: "ana"}, Event{Type: Revocation, Request: "taken back"})
	for id, want := range map[string]string{
		"r": "c1 allow ana executed", "c1": "c1 allow ana executed", "c2": "c2 review ana executed", "c3": "c3 deny ana, then outcome",
		"c4": "c4 allow ana failed", "c5": "c5 allow", "c6": "c6 deny", "taken back": "c7 review ana, then revocation",
	} {
		p, _, err := checked(s.receipt(id), s.public())
		check(t, err)
		got := p.Call.Decision.Call + " " + p.Call.Decision.Verdict
		for _, e := range p.Call.Approvals {
			got += " " + e.Reviewer
		}
		if p.Call.Outcome != nil {
			got += " " + string(p.Call.Outcome.Outcome)
		}
		if p.Call.Request != nil {
			got += ", then " + p.Call.Request.Type
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
	for _, id := range []string{"", "nothing"} {
		failsWith(t, s.Receipt(t.Context(), new(strings.Builder), id), "no decision")
	}
	s.exec("UPDATE events SET body = $1 WHERE seq = 183", []byte(`{"seq":183,"type":"approval","request":"r","reviewer":"eve"}`))
	failsWith(t, s.Receipt(t.Context(), new(strings.Builder), "c1"), "not as it was signed")
}

// The outcome is alone in its block, which the proof covers with a stored hash.
func TestNoEditOfTheDatabaseKeepsAnEventOutOfAReceipt(t *testing.T) {
	callsOfBlock2 := termsID(slices.Index(fields[:], "call"), 2)
	for sql, refusal := range map[string]string{
		"DELETE FROM events WHERE seq = 602":                                                 "not as it was signed",
		"DELETE FROM events WHERE seq BETWEEN 601 AND 602":                                   "not as it was signed",
		"UPDATE events SET body = (SELECT body FROM events WHERE seq = 601) WHERE seq = 602": "not as it was signed",
		"DELETE FROM events WHERE seq <= 256":                                                "was not pruned",
		fmt.Sprint("UPDATE audit_terms SET hashes = seal WHERE id = ", callsOfBlock2):        "",
		fmt.Sprint("DELETE FROM audit_terms WHERE id = ", callsOfBlock2):                     "",
	} {
		s := newSite(t)
		for _, e := range []Event{{Type: Decision, Call: "c", Verdict: "allow"}, {Type: Outcome, Call: "c", Outcome: call.Executed}} {
			s.add(300)
			s.record(e)
		}
		s.add(500)
		s.sign()
		s.exec(sql)
		if refusal != "" {
			failsWith(t, s.Receipt(t.Context(), new(strings.Builder), "c"), refusal)
		} else if p, _, err := checked(s.receipt("c"), s.public()); err != nil || p.Call.Outcome == nil {
			t.Error(sql, p, err)
		}
	}
}

func TestAReceiptAndABundleSayWhatHadBeenPruned(t *testing.T) {
	s := newSite(t)
	s.approved()
	s.pruneThrough(304) // the approval, and all up to the decision that it led to
	var bundle strings.Builder
	check(t, s.Bundle(t.Context(), &bundle, Filter{Request: "r"}))
	for _, text := range []string{s.receipt("c1"), bundle.String()} {
		if p, _, err := checked(text, s.public()); err != nil || p.First != 305 || p.Pruned != 304 || !strings.Contains(p.Unproven, "up to 304 had been pruned") {
			t.Error(p, err)
		}
	}
}

func TestADamagedReceiptFails(t *testing.T) {
	s := newSite(t)
	s.approved()
	receipt, trusted := s.receipt("c1"), s.public()
	lines := slices.Collect(strings.Lines(receipt))
	hidden := slices.Clone(lines)
	hidden[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "ana") })] =
		string(call.Marshal(bundleLine{Skip: 1, Hash: leaf(s.row(183).body).hash}))
	for want, text := range map[string]string{
		"was edited":      strings.Replace(receipt, "ana", "eve", 1),
		"was left out":    strings.Join(hidden, ""),
		"its subject":     strings.Replace(receipt, `c1\"}`, `c3\"}`, 1),
		"goes on after":   receipt + lines[1],
		"cut short":       "",
		"does not begin":  "{}",
		"is not a line":   "\xff\xfe{\x00",
		"forged":          strings.Replace(receipt, `\n732\n`, `\n731\n`, 1),
		"hash in its":     lines[0] + `{"skip":4611686018427387904}`,
		"longer than 64 ": `{"event":"` + strings.Repeat("x", maxBundleLine),
	} {
		_, _, err := checked(text, trusted)
		failsWith(t, err, want)
	}
	for i := range lines {
		for _, damaged := range [][]string{lines[:i], slices.Concat(lines[:i], lines[i+1:]), slices.Concat(lines[:i+1], lines[i:])} {
			if _, _, err := checked(strings.Join(damaged, ""), trusted); err == nil {
				t.Fatal("it passes with damage at line", i+1)
			}
		}
	}
	if _, _, err := checked("\ufeff"+strings.ReplaceAll(receipt, "\n", "\r\n\r\n"), trusted); err != nil {
		t.Error("as an editor saves it:", err)
	}
}

func TestReceiptsAcrossARotation(t *testing.T) {
	s := newSite(t)
	s.approved()
	old, oldKeys := s.receipt("c1"), s.public()
	s.backUp()
	s.rotate()
	newKeys := s.public()
	for _, receipt := range []string{old, s.receipt("c1")} {
		_, _, err := checked(receipt, newKeys)
		check(t, err)
	}
	_, _, err := checked(s.receipt("c1"), oldKeys)
	failsWith(t, err, "another key")

	s.restore()
	stolen, err := keys.Parse(fmt.Sprintf("%x", secret), "the thief")
	check(t, err)
	thief := s.withKey(stolen, "thief")
	thief.record(Event{Type: Decision, Call: "forged", Verdict: "allow"})
	_, _, err = checked(thief.receipt("forged"), newKeys)
	failsWith(t, err, "its key was retired after 732")
}

// Whatever passes shows exactly what the real receipt shows.
func FuzzCheckBundle(f *testing.F) {
	s := fileSite(f)
	s.approved()
	receipt, trusted := s.receipt("c4"), s.public()
	want, _, err := checked(receipt, trusted)
	check(f, err)
	f.Add(receipt)
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, err := checked(text, trusted); err == nil && string(call.Marshal(got)) != string(call.Marshal(want)) {
			t.Fatalf("got %s", call.Marshal(got))
		}
	})
}

func FuzzKeysAndCheckpoints(f *testing.F) {
	s := fileSite(f)
	s.add(3)
	want, trusted := s.sign(), s.public()
	f.Add(want.Note + "\r\n" + want.Note)
	f.Add(trusted[0].Key + " until=3 # old\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if all, err := ParsePublicKeys(text); err == nil && len(all) == 0 {
			t.Fatal("no key and no error")
		}
		notes, _ := SplitCheckpoints(text)
		for _, signed := range notes {
			if c, err := openCheckpoint(signed, trusted); err == nil && (c.Size != want.Size || c.Root != want.Root || !c.Time.Equal(want.Time)) {
				t.Fatal(c)
			}
		}
	})
}
