package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func seqs(events []Event) (all []int64) {
	for _, e := range events {
		all = append(all, e.Seq)
	}
	return all
}

func membersOf(t fataler, e Event) (members map[string]any) {
	check(t, json.Unmarshal(call.Marshal(e), &members))
	return members
}

func TestTheIndexChangesNoAnswer(t *testing.T) {
	s := newSite(t)
	words := []string{"", "a", "b", `q"`, `\`, `","tool":"a`, "\n", "é"}
	for i := range 1500 {
		word := func(every int) string { return words[i/every%len(words)] }
		s.record(Event{
			Time: epoch.Add(time.Duration(i+i%7*40) * time.Second), Type: "t" + word(400), Call: word(1), Request: word(3), Principal: word(5),
			Server: word(200), Tool: word(7), Verdict: word(11), Rule: word(13), Code: call.Code(word(300)), Reviewer: word(17),
			Reason: word(2), Outcome: call.Outcome(word(19)), Epoch: word(100), Session: word(23), Details: []byte(`{"tool":"b"}`),
		})
		if i == 1100 {
			check(t, errOf(s.Prune(t.Context(), epoch.Add(300*time.Second))))
		}
	}
	all := s.all(Filter{})
	var members []map[string]any
	for _, e := range all {
		members = append(members, membersOf(t, e))
	}
	rapid.Check(t, func(t *rapid.T) {
		place := rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(0, 1600), rapid.Int64Range(1000, 1600))
		f := Filter{After: place.Draw(t, "after") / 2, Before: place.Draw(t, "before"), Newest: rapid.Bool().Draw(t, "newest"), Last: rapid.IntRange(0, 9).Draw(t, "last")}
		for _, limit := range []*time.Time{&f.Since, &f.Until} {
			if rapid.IntRange(0, 3).Draw(t, "timed") == 3 {
				*limit = epoch.Add(time.Duration(place.Draw(t, "time")) * time.Second)
			}
		}
		named := rapid.SliceOfN(rapid.SampledFrom(fields[:]), 0, 2).Draw(t, "fields")
		for name, value := range f.Fields() {
			if slices.Contains(named, name) {
				*value = map[bool]string{true: "t"}[name == "type"] + rapid.SampledFrom(words[1:]).Draw(t, name)
			}
		}
		var want []int64
		for i, e := range all {
			picks := e.Seq > f.After && (f.Before == 0 || e.Seq < f.Before) && !e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
			for name, value := range f.Fields() {
				picks = picks && (*value == "" || members[i][name] == *value)
			}
			if picks {
				want = append(want, e.Seq)
			}
		}
		if f.Last > 0 {
			want = want[max(0, len(want)-f.Last):]
		}
		if f.Newest {
			slices.Reverse(want)
		}
		s.t = t
		if got := seqs(s.all(f)); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEveryFieldOfTheFilterIsTheEventsOfThatName(t *testing.T) {
	var f Filter
	for name, value := range f.Fields() {
		*value = name
	}
	var members map[string]any
	check(t, json.Unmarshal(call.Marshal(f), &members))
	for _, name := range fields {
		if _, ok := reflect.TypeFor[Event]().FieldByName(strings.ToUpper(name[:1]) + name[1:]); !ok || members[name] != name {
			t.Error(name, members[name])
		}
	}
}

// Each of two values is common, and they meet once.
func TestARareMatchReadsFewEvents(t *testing.T) {
	s := newSite(t)
	const size = windowSize + 4*blockSize
	events := slices.Repeat([]Event{{Type: Decision, Principal: "a", Tool: "x"}, {Type: Decision, Principal: "b", Tool: "y"}}, size/2)
	events[700].Tool, events[size-2].Tool = "y", "y"
	s.record(events...)
	s.sign()
	for _, newest := range []bool{false, true} {
		f := Filter{Principal: "a", Tool: "y", Newest: newest}
		var read int64
		for part, err := range newSearch(f).spans(s.DB) {
			check(t, err)
			read += part.to - part.from + 1
		}
		if got := seqs(s.all(f)); read > 2*blockSize || len(got) != 2 || !slices.Contains(got, 701) || (got[0] == size-1) != newest {
			t.Fatal(read, got)
		}
	}
}

func TestTextIsFoundInAnyCase(t *testing.T) {
	s := newSite(t)
	s.record(Event{Type: "t", Reason: "Big Refund"}, Event{Type: "t", Reason: "ÉTÉ refund"}, Event{Type: "t"})
	for text, want := range map[string][]int64{"rEFUND": {1, 2}, "été": {2}, "none": nil} {
		if got := seqs(s.all(Filter{Text: text})); !slices.Equal(got, want) {
			t.Error(text, got)
		}
	}
}

func TestTheSketchHidesNoText(t *testing.T) {
	letters := rapid.SampledFrom([]rune("aAkK\u212a@`[{1 \"éÉİ世"))
	rapid.Check(t, func(t *rapid.T) {
		before, text, after := rapid.StringOf(letters).Draw(t, "before"), rapid.StringOf(letters).Draw(t, "text"), rapid.StringOf(letters).Draw(t, "after")
		var s sketch
		s.addBody([]byte(before + text + after))
		if lacking := lacks(bytes.ToLower([]byte(text))); lacking != nil && lacking(s[:]) {
			t.Fatal("the text is ruled out")
		}
	})
}

func TestRareTextReadsFewEvents(t *testing.T) {
	s := newSite(t)
	events := make([]Event, 20*blockSize+9)
	for i := range events {
		events[i] = Event{Type: Decision, Call: fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15)}
	}
	events[700].Reason, events[len(events)-1].Reason = "Big Refund, ÉTÉ", "a refund"
	s.record(events...)
	s.sign()
	for text, want := range map[string][]int64{"rEFUND": {701, int64(len(events))}, "été": {701}, "Big": {701}, events[3000].Call[3:11]: {3001}, "none": nil} {
		var read int64
		for part, err := range newSearch(Filter{Text: text}).spans(s.DB) {
			check(t, err)
			read += part.to - part.from + 1
		}
		if got := seqs(s.all(Filter{Text: text})); !slices.Equal(got, want) || read > 10*blockSize {
			t.Errorf("%q: read %d events, and found %v", text, read, got)
		}
	}
}

func TestTheIndexChangesNoCount(t *testing.T) {
	s := newSite(t)
	for i := range 1500 {
		s.record(Event{
			Time: epoch.Add(time.Duration(i+i%7*10) * time.Second), Type: []string{Decision, Decision, Shared}[i%3],
			Verdict: []string{"allow", "allow", "review", "deny", "allow"}[i%5],
		})
		if i == 1300 {
			check(t, errOf(s.Prune(t.Context(), epoch.Add(100*time.Second))))
		}
	}
	all := s.all(Filter{Type: Decision})
	rapid.Check(t, func(t *rapid.T) {
		start := epoch.Add(time.Duration(rapid.IntRange(-500, 1600).Draw(t, "start")) * time.Second)
		width := time.Duration(rapid.SampledFrom([]int{1, 90, 400, 700, 5000}).Draw(t, "width")) * time.Second
		want := make([]Bucket, rapid.IntRange(1, 5).Draw(t, "buckets"))
		for i := range want {
			b := &want[i]
			b.Start = start.Add(time.Duration(i) * width)
			for _, e := range all {
				if !e.Time.Before(b.Start) && e.Time.Before(b.Start.Add(width)) {
					*map[string]*int{"allow": &b.Allow, "review": &b.Review, "deny": &b.Deny}[e.Verdict]++
				}
			}
		}
		if got, err := Verdicts(background, s.DB, start, width, len(want)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestABacklogIsSignedInStages(t *testing.T) {
	s := newSite(t)
	s.add(maxUnsigned + 2*pageRows)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	now := s.Now
	s.Now = func() time.Time { stop(); return now() } // at the first signature
	if _, err := s.Checkpoint(ctx); !errors.Is(err, context.Canceled) || s.sound().Signed != maxUnsigned {
		t.Fatal(err, s.sound())
	}
}

func TestFollowShowsEachEventOnce(t *testing.T) {
	s := newSite(t)
	s.record(Event{Type: "a"}, Event{Type: "a"}, Event{Type: "b"})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []int64
	err := Follow(ctx, s.DB, Filter{Type: "a", Last: 1}, func(f Filter) error {
		s.record(Event{Type: "a"}, Event{Type: "b"}, Event{Type: "a"})
		if got = append(got, seqs(s.all(f))...); len(got) > 3 {
			stop()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(got, []int64{2, 4, 6, 7, 9}) {
		t.Fatal(got, err)
	}
}

func FuzzDigest(f *testing.F) {
	f.Add(`a"b\`, []byte(`{"seq":1,"type":"\`))
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		var d digest
		d.read(body)
		body, err := (&Event{Seq: 1, Time: epoch, Type: "t", Tool: text, Reason: text, Session: "s"}).appendBody(nil)
		check(t, err)
		if d.read(body); !bytes.Equal(d.values[5], spelling(text)) || string(d.values[12]) != "s" || !d.when().Equal(epoch) {
			t.Fatalf("read %q from %s", d.values, body)
		}
	})
}

// BenchmarkLog is for profiles. The figures come from cmd/bench.
func BenchmarkLog(b *testing.B) {
	const size = 200_000
	s := fileSite(b)
	digest := strings.Repeat("0", 64)
	for i := 0; i < size; i += 2 {
		id := fmt.Sprintf("%016x", i)
		s.record(Event{
			Type: Decision, Call: id, Principal: "local", Kind: "tool", Server: "files", Tool: "read_file", Verdict: "allow",
			Rule: "work inside the project", Code: call.CodePolicy, Digest: digest, RuleSet: digest,
		}, Event{Type: Outcome, Call: id, Outcome: call.Executed})
	}
	for name, do := range map[string]func(){
		"index":   func() { check(b, errOf(s.Reindex(background))) },
		"verify":  func() { s.sound() },
		"receipt": func() { check(b, s.Receipt(background, new(strings.Builder), fmt.Sprintf("%016x", 1000))) },
	} {
		s.sign()
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
		})
	}
}
