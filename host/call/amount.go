package call

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// amountDigits is how many digits an Amount may have on each side of the point.
const amountDigits = 30

// An Amount is an exact decimal that is not negative, as a big-endian count of 10^-30. No sum of real calls can overflow it.
type Amount [32]byte

// One is what a call adds to a count.
var One = amountOf(new(big.Int).Exp(big.NewInt(10), big.NewInt(amountDigits), nil))

func amountOf(units *big.Int) (a Amount) {
	units.FillBytes(a[:])
	return a
}

var decimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?)([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,9}))?$`)
})

// A Decimal is a number in its one spelling: Digits × 10^Exponent, with no zero at either end of Digits. Zero is the zero Decimal.
type Decimal struct {
	Negative bool
	Digits   string
	Exponent int
}

// ParseDecimal reads a number as JSON writes it, or with a plus sign or leading zeros, of up to 1,024 characters.
func ParseDecimal(text string) (d Decimal, ok bool) {
	if len(text) > 1024 {
		return d, false
	}
	parts := decimal().FindStringSubmatch(text)
	if parts == nil {
		return d, false
	}
	all := strings.TrimLeft(parts[2]+parts[3], "0")
	if d.Digits = strings.TrimRight(all, "0"); d.Digits != "" {
		exponent, _ := strconv.Atoi(parts[4]) // 0 if there is none
		d.Negative, d.Exponent = parts[1] == "-", exponent-len(parts[3])+len(all)-len(d.Digits)
	}
	return d, true
}

// ParseAmount reads a number exactly. Its error completes a sentence about the number.
func ParseAmount(text string) (Amount, error) {
	switch d, ok := ParseDecimal(text); {
	case !ok:
		return Amount{}, errors.New("is not a number")
	case d.Negative:
		return Amount{}, errors.New("is negative")
	case d.Exponent < -amountDigits || len(d.Digits)+d.Exponent > amountDigits:
		return Amount{}, errors.New("has more than 30 digits before or after the point")
	default:
		units, _ := new(big.Int).SetString("0"+d.Digits+strings.Repeat("0", d.Exponent+amountDigits), 10)
		return amountOf(units), nil
	}
}

// Plus returns a + b.
func (a Amount) Plus(b Amount) Amount {
	var word, carry uint64
	for i := len(a) - 8; i >= 0; i -= 8 {
		word, carry = bits.Add64(binary.BigEndian.Uint64(a[i:]), binary.BigEndian.Uint64(b[i:]), carry)
		binary.BigEndian.PutUint64(a[i:], word)
	}
	return a
}

// Minus returns a - b, or zero if b is more.
func (a Amount) Minus(b Amount) Amount {
	if b.Exceeds(a) {
		return Amount{}
	}
	return amountOf(new(big.Int).Sub(a.units(), b.units()))
}

// Exceeds reports whether a > b.
func (a Amount) Exceeds(b Amount) bool { return string(a[:]) > string(b[:]) }

func (a Amount) units() *big.Int { return new(big.Int).SetBytes(a[:]) }

func (a Amount) String() string {
	text := new(big.Rat).SetFrac(a.units(), One.units()).FloatString(amountDigits)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
