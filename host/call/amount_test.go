package call

import (
	"math/big"
	"strings"
	"testing"
)

// The reference is math/big, on the inputs whose exponent it can afford.
func FuzzAmountsAreExact(f *testing.F) {
	for _, pair := range [][2]string{
		{"0.1", "0.2"}, {"-0", "1E+2"}, {"-1", "x"}, {"1e-30", "1e-31"}, {strings.Repeat("9", 30), "1e30"}, {"255e-30", "1e-30"},
		{"0e999999999", "1e-999999999"}, {"1.", ".5"}, {"0x10", "1/2"}, {"1\n", "+007.50"},
	} {
		f.Add(pair[0], pair[1])
	}
	exact := func(t *testing.T, text string) (Amount, *big.Rat) {
		a, err := ParseAmount(text)
		d, isNumber := ParseDecimal(text)
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); !isNumber || len(exponent) > 5 {
			if err == nil && (!isNumber || d.Exponent < -30 || d.Exponent > 30) {
				t.Fatalf("%q is read as %s", text, a)
			}
			return Amount{}, new(big.Rat)
		}
		want, _ := new(big.Rat).SetString(text)
		scale := new(big.Rat).SetInt(One.units())
		if fits := want.Sign() >= 0 && want.Cmp(scale) < 0 && new(big.Rat).Mul(want, scale).IsInt(); fits != (err == nil) {
			t.Fatalf("%q gives %v", text, err)
		} else if !fits {
			return Amount{}, new(big.Rat)
		}
		return a, want
	}
	f.Fuzz(func(t *testing.T, x, y string) {
		a, p := exact(t, x)
		b, q := exact(t, y)
		sum, _ := new(big.Rat).SetString(a.Plus(b).String())
		if sum.Cmp(new(big.Rat).Add(p, q)) != 0 || a.Exceeds(b) != (p.Cmp(q) > 0) || a.Plus(b).Minus(b) != a || a.Minus(a.Plus(One)) != (Amount{}) {
			t.Fatalf("%q and %q are read as %s and %s, with the sum %s", x, y, a, b, a.Plus(b))
		}
	})
}

func FuzzAFallbackIsReadAsItIsWritten(f *testing.F) {
	for _, text := range []string{
		`"block"`, `{"kind":"delegate_to","policy_path":"a/b"}`, `{"kind":"pick_alternative"}`, `{"kind":"block","kind":"block"}`, `null`, `[]`, `{"Kind":"block"}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if first, err := ParseFallback(text); err == nil {
			if again, err := ParseFallback(Marshal(first)); err != nil || *again != *first || first.Kind == "" {
				t.Fatalf("%s is read as %+v, and that as %+v (%v)", text, *first, again, err)
			}
		}
	})
}
