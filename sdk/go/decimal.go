package tollgate

import (
	"cmp"
	"strconv"
)

// A Decimal is a JSON number, held as its digits. It is never rounded, and work on it takes time linear in its text.
// The zero Decimal, which a failed read returns, is not the number 0: its methods panic.
type Decimal struct {
	_    [0]func() // forbids ==, for which 1.0 is not 1
	text string

	// The value is sign × 0.digits × 10^(exponentSign × exponent + shift).
	sign         int
	digits       string // no zero at either end
	exponentSign int64
	exponent     string
	shift        int64
}

// MustDecimal is [ParseDecimal] for a constant. It panics if text is not a number.
func MustDecimal(text string) Decimal {
	d, ok := ParseDecimal(text)
	if !ok {
		panic("tollgate: " + text + " is not a JSON number")
	}
	return d
}

// ParseDecimal reads a number in JSON's syntax.
func ParseDecimal(text string) (number Decimal, ok bool) {
	d, rest := Decimal{text: text, sign: 1, exponentSign: 1}, text
	if rest != "" && rest[0] == '-' {
		d.sign, rest = -1, rest[1:]
	}
	whole, rest := cutDigits(rest)
	if !isIndex(whole) {
		return Decimal{}, false
	}
	d.digits, d.shift = whole, int64(len(whole))
	if rest != "" && rest[0] == '.' {
		var fraction string
		if fraction, rest = cutDigits(rest[1:]); fraction == "" {
			return Decimal{}, false
		}
		d.digits = concat(whole, fraction)
	}
	if len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		switch rest = rest[1:]; rest[0] {
		case '-':
			d.exponentSign, rest = -1, rest[1:]
		case '+':
			rest = rest[1:]
		}
		if d.exponent, rest = cutDigits(rest); d.exponent == "" {
			return Decimal{}, false
		}
	}
	if rest != "" {
		return Decimal{}, false
	}
	for d.digits != "" && d.digits[0] == '0' {
		d.digits, d.shift = d.digits[1:], d.shift-1
	}
	for d.digits != "" && d.digits[len(d.digits)-1] == '0' {
		d.digits = d.digits[:len(d.digits)-1]
	}
	if d.digits == "" {
		d.sign = 0
	}
	return d, true
}

// String returns the number as it was written.
func (d Decimal) String() string {
	d.mustBeNumber()
	return d.text
}

// Compare returns -1, 0 or +1 as d is below, equal to or above other.
func (d Decimal) Compare(other Decimal) int {
	d.mustBeNumber()
	other.mustBeNumber()
	if d.sign != other.sign || d.sign == 0 {
		return cmp.Compare(d.sign, other.sign)
	}
	if above := d.placesAbove(&other); above != 0 {
		return d.sign * cmp.Compare(above, 0)
	}
	return d.sign * cmp.Compare(d.digits, other.digits)
}

// Int returns d if it is a whole number that fits.
func (d Decimal) Int() (number int64, ok bool) {
	d.mustBeNumber()
	if d.sign == 0 {
		return 0, true
	}
	const zeros = "0000000000000000000" // as many as an int64 has digits
	places := d.placesAbove(&Decimal{})
	if places < int64(len(d.digits)) || places > int64(len(zeros)) {
		return 0, false
	}
	minus := ""
	if d.sign < 0 {
		minus = "-"
	}
	number, err := strconv.ParseInt(join(minus, d.digits, zeros[len(d.digits):places]), 10, 64)
	if err != nil {
		return 0, false
	}
	return number, true
}

// placesAbove returns how many places d's first digit stands above other's. Exponents may be of any length,
// so it subtracts them from the left, and stops once the gap is more than any shift could close.
func (d *Decimal) placesAbove(other *Decimal) int64 {
	const far = 1 << 50
	var gap int64
	for place := max(len(d.exponent), len(other.exponent)); place > 0 && -far < gap && gap < far; place-- {
		gap = gap*10 + d.exponentDigit(place) - other.exponentDigit(place)
	}
	return gap + d.shift - other.shift
}

func (d *Decimal) exponentDigit(place int) int64 {
	if place > len(d.exponent) {
		return 0
	}
	return d.exponentSign * int64(d.exponent[len(d.exponent)-place]-'0')
}

func (d *Decimal) mustBeNumber() {
	if d.text == "" {
		panic("tollgate: this Decimal came from a value that is not a number: check ok")
	}
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}
