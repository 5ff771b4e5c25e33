package tollgate

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var numberSyntax = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

func TestDecimalAgreesWithBigRat(t *testing.T) {
	// Few digits, so that equal values in different spellings come up.
	numbers := rapid.OneOf(
		rapid.StringMatching(`-?(0|1[01]{0,2})(\.[01]{1,3})?([eE][+-]?0?[0-3])?`),
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,21})?([eE][+-]?[0-9]{1,2})?`),
		rapid.StringMatching(`-?922337203685477580[6-9](\.0|0e-1)?`))
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			if got, want := MustDecimal(a).Compare(MustDecimal(b)), x.Cmp(y); got != want {
				t.Fatalf("%s against %s is %d, want %d", a, b, got, want)
			}
			n, ok := MustDecimal(a).Int()
			if ok != (x.IsInt() && x.Num().IsInt64()) || ok && n != x.Num().Int64() {
				t.Fatalf("%s as an integer is %d, %t", a, n, ok)
			}
		}
	})
}

func TestDecimalWithLongExponents(t *testing.T) {
	nines, zeros := strings.Repeat("9", 1<<20), strings.Repeat("0", 1<<20)
	for i, c := range []struct {
		a, b string
		want int
	}{
		{"1e999999999", "9e999999998", 1},
		{"10e" + nines, "1e1" + zeros, 0},
		{"-1e" + nines, "-1e-" + nines, -1},
		{"1e" + zeros + "2", "100", 0},
		{"0." + zeros + "1", "1e-1048577", 0},
	} {
		a, b := MustDecimal(c.a), MustDecimal(c.b)
		if a.Compare(b) != c.want || b.Compare(a) != -c.want {
			t.Errorf("case %d compares as %d, want %d", i, a.Compare(b), c.want)
		}
	}
	if n, ok := MustDecimal("1e" + nines).Int(); ok {
		t.Errorf("a huge number fits as %d", n)
	}
}

func TestFailedReadIsNotZero(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the zero Decimal was compared as a number")
		}
	}()
	notANumber, _ := ParseDecimal("ten")
	notANumber.Compare(MustDecimal("100"))
}

func FuzzParseDecimal(f *testing.F) {
	for _, seed := range []string{"", "-", "0", "01", "-0.50e+07", "1.", ".5", "1e", "1e+", "+1", "1 ", "1e1.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, ok := ParseDecimal(text)
		if ok != numberSyntax.MatchString(text) || ok && (d.String() != text || d.Compare(d) != 0) {
			t.Errorf("%q parses as %+v, %t", text, d, ok)
		}
	})
}
