package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var (
	aCall = &call.Call{Target: call.NewTool("files", call.Digest{}, "write", jsontree.MustParse("{}"))}
	quiet = slog.New(slog.DiscardHandler)
)

func allowed(providers ...string) call.Decision {
	d := call.Decision{Verdict: call.Allow}
	for _, name := range providers {
		d.Consults = append(d.Consults, call.Consult{Provider: name, Projection: []byte("{}"), Demand: call.Demand{Rule: "rule " + name}})
	}
	return d
}

func advisor(choose ChooserFunc) *Advisor {
	return &Advisor{Chooser: choose, Threshold: 0.5, Timeout: time.Minute}
}

func TestAdviceOnlyTightens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		byRules := call.Verdict(rapid.IntRange(0, 2).Draw(t, "verdict"))
		panel, d, want, reviews := Panel{}, call.Decision{Verdict: byRules}, byRules, 0
		var asked atomic.Int64
		for i := range rapid.IntRange(1, 4).Draw(t, "providers") {
			name := fmt.Sprint(i)
			option := rapid.SampledFrom([]string{"allow", "allow", "allow", "review", "deny", "pass", "Allow", "fails"}).Draw(t, "option")
			confidence := rapid.SampledFrom([]float64{0, 0.4999, 0.5, 0.9, 1, 1.1}).Draw(t, "confidence")
			panel[name] = advisor(func(context.Context, Question) (Choice, error) {
				if asked.Add(1); option == "fails" {
					return Choice{"allow", 1, ""}, errors.New("failed")
				}
				return Choice{option, confidence, ""}, nil
			})
			switch d.Consults = append(d.Consults, allowed(name).Consults...); {
			case byRules == call.Deny:
			case confidence > 1 || option != "allow" && option != "review":
				want = call.Deny
			case option == "review" || confidence < 0.5:
				want, reviews = min(want, call.Review), reviews+1
			}
		}
		switch got := panel.Advise(t.Context(), aCall, d, quiet); {
		case got.Verdict != want || got.NeedsAdvice():
			t.Fatalf("got %+v, want %v", got, want)
		case want == call.Review && len(got.Demands) != reviews:
			t.Fatalf("%d providers want a review, and there are %d demands", reviews, len(got.Demands))
		case byRules == call.Deny && asked.Load() > 0:
			t.Fatal("a provider was asked about a call that the rules deny")
		}
	})
}

func TestAChooserThatPanicsOrHangsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, choose := range map[string]ChooserFunc{
			"panics": func(context.Context, Question) (Choice, error) { panic("no") },
			"hangs": func(context.Context, Question) (Choice, error) {
				time.Sleep(time.Hour)
				return Choice{"allow", 1, ""}, nil
			},
		} {
			if d := (Panel{name: advisor(choose)}).Advise(t.Context(), aCall, allowed(name), quiet); d.Verdict != call.Deny || d.Code != call.CodeProviderFailed {
				t.Errorf("one that %s gives %+v", name, d)
			}
		}
		time.Sleep(time.Hour)
	})
}

func TestABurstOfEqualCallsGetsOneAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		panel := Panel{"p": advisor(func(context.Context, Question) (Choice, error) {
			defer time.Sleep(time.Second)
			return Choice{verdicts[asked.Add(1)%3], 1, ""}, nil
		})}
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() {
				if d := panel.Advise(t.Context(), aCall, allowed("p"), quiet); d.Verdict != call.Review {
					t.Errorf("a call got %v", d.Verdict)
				}
			})
		}
		calls.Wait()
	})
}

func TestAProjectionThatIsTooLargeIsNotSent(t *testing.T) {
	d := allowed("p")
	d.Consults[0].Projection = call.Marshal(object{"text": strings.Repeat("x", maxTaskBytes)})
	d = Panel{"p": advisor(func(context.Context, Question) (Choice, error) { return Choice{"allow", 1, ""}, nil })}.Advise(t.Context(), aCall, d, quiet)
	if d.Verdict != call.Deny || !strings.Contains(d.Reason, "over 128 KiB") {
		t.Errorf("got %v: %s", d.Verdict, d.Reason)
	}
}

func TestTrialsDelayNothingAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		panel := Panel{"p": advisor(func(context.Context, Question) (Choice, error) {
			time.Sleep(time.Second)
			return Choice{"deny", 1, ""}, nil
		})}
		var recorded atomic.Int64
		for round := range int64(2) {
			start := time.Now()
			for range 2 * maxTrials {
				panel.Try(aCall, allowed("p").Consults, quiet, func(call.Advice) error { recorded.Add(1); return nil })
			}
			if waited := time.Since(start); waited > 0 {
				t.Errorf("the calls waited for %v", waited)
			}
			if time.Sleep(time.Minute); recorded.Load() != (round+1)*maxTrials {
				t.Errorf("%d answers were recorded", recorded.Load())
			}
		}
	})
}
