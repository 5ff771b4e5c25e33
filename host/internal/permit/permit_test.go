package permit

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func TestRedeem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		minter, redeemer := New()
		other, _ := New()
		c := new(call.Call)
		mint := func(m *Minter) *Permit { return m.Mint(c, call.Digest{1}, call.Digest{2}) }

		old := mint(minter)
		time.Sleep(time.Nanosecond)
		good, copied := mint(minter), new(Permit)
		reflect.ValueOf(copied).Elem().Set(reflect.ValueOf(good).Elem())
		time.Sleep(Lifetime - time.Nanosecond)

		for _, step := range []struct {
			name   string
			permit *Permit
			want   error
		}{
			{"nil", nil, ErrInvalid},
			{"zero", new(Permit), ErrInvalid},
			{"foreign", mint(other), ErrInvalid},
			{"home-made", mint(new(Minter)), ErrInvalid},
			{"copied", copied, ErrInvalid},
			{"expired", old, ErrExpired},
			{"good", good, nil},
			{"spent", good, ErrSpent},
		} {
			if got, err := redeemer.Redeem(step.permit); !errors.Is(err, step.want) || (got == c) != (step.want == nil) {
				t.Errorf("%s: got %v, %v; want %v", step.name, got, err, step.want)
			}
		}
		if digest, rules := good.Binding(); digest[0] != 1 || rules[0] != 2 {
			t.Errorf("bound to %v and %v", digest, rules)
		}
	})
}

func TestRacersRedeemOnce(t *testing.T) {
	minter, redeemer := New()
	p := minter.Mint(new(call.Call), call.Digest{}, call.Digest{})
	var wins atomic.Int32
	var all sync.WaitGroup
	for range 64 {
		all.Go(func() {
			if _, err := redeemer.Redeem(p); err == nil {
				wins.Add(1)
			}
		})
	}
	if all.Wait(); wins.Load() != 1 {
		t.Fatalf("redeemed %d times", wins.Load())
	}
}
