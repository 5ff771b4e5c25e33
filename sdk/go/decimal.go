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

	// The rest are places in text. A larger Decimal would cost a call each time that it is passed.
	parts struct {
		start, end int32 // of the digits with no zero at either end. The point may lie among them
		shift      int32 // the value is 0.digits × 10^(exponent + shift)
		exponent   int32 // where its digits start
	}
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
	start := 0
	if text != "" && text[0] == '-' {
		start++
	}
	point := digitsEnd(text, start)
	end, exponent := point, len(text)
	if point < len(text) && text[point] == '.' {
		end = digitsEnd(text, point+1)
	}
	if point == start || text[start] == '0' && point > start+1 || end == point+1 {
		return Decimal{}, false
	}
	if end < len(text) {
		if exponent = end + 1; exponent < len(text) && (text[exponent] == '-' || text[exponent] == '+') {
			exponent++
		}
		if text[end]|0x20 != 'e' || exponent == len(text) || digitsEnd(text, exponent) < len(text) {
			return Decimal{}, false
		}
	}
	for start < end && text[start] <= '0' { // as the point is
		start++
	}
	for start < end && text[end-1] <= '0' {
		end--
	}
	if start > point {
		point++
	}
	number.text = text
	number.parts.start, number.parts.end, number.parts.shift, number.parts.exponent = int32(start), int32(end), int32(point-start), int32(exponent)
	return number, true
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
	sign := d.sign()
	if sign != other.sign() || sign == 0 {
		return cmp.Compare(sign, other.sign())
	}
	if above := d.placesAbove(other); above < 0 {
		return -sign
	} else if above > 0 {
		return sign
	}
	return sign * cmp.Compare(d.digits(), other.digits())
}

func (d Decimal) sign() int {
	switch {
	case d.parts.start == d.parts.end:
		return 0
	case d.text[0] == '-':
		return -1
	}
	return 1
}

// digits leaves the point out.
func (d Decimal) digits() string {
	digits := d.text[d.parts.start:d.parts.end]
	if point := digitsEnd(digits, 0); point < len(digits) {
		return concat(digits[:point], digits[point+1:])
	}
	return digits
}

// Int returns d if it is a whole number that fits.
func (d Decimal) Int() (number int64, ok bool) {
	d.mustBeNumber()
	if d.sign() == 0 {
		return 0, true
	}
	const zeros = "0000000000000000000" // as many as an int64 has digits
	digits, places := d.digits(), d.placesAbove(Decimal{})
	if places < int64(len(digits)) || places > int64(len(zeros)) {
		return 0, false
	}
	minus := ""
	if d.sign() < 0 {
		minus = "-"
	}
	number, err := strconv.ParseInt(join(minus, digits, zeros[len(digits):places]), 10, 64)
	if err != nil {
		return 0, false
	}
	return number, true
}

// placesAbove returns how many places d's first digit stands above other's. Exponents may be of any length,
// so it subtracts them from the left, and stops once the gap is more than any shift could close.
func (d Decimal) placesAbove(other Decimal) int64 {
	const far = 1 << 50
	var gap int64
	for place := max(d.exponentLength(), other.exponentLength()); place > 0 && -far < gap && gap < far; place-- {
		gap = gap*10 + d.exponentDigit(place) - other.exponentDigit(place)
	}
	return gap + int64(d.parts.shift) - int64(other.parts.shift)
}

func (d Decimal) exponentLength() int { return len(d.text) - int(d.parts.exponent) }

func (d Decimal) exponentDigit(place int) int64 {
	switch {
	case place > d.exponentLength():
		return 0
	case d.text[d.parts.exponent-1] == '-':
		return -int64(d.text[len(d.text)-place] - '0')
	}
	return int64(d.text[len(d.text)-place] - '0')
}

func (d Decimal) mustBeNumber() {
	if d.text == "" {
		panic("tollgate: this Decimal came from a value that is not a number: check ok")
	}
}

func digitsEnd(text string, i int) int {
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	return i
}
