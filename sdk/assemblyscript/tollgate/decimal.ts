// Exact comparison of JSON numbers.

const ZERO = 0x30;
const SETTLED: i64 = 1 << 40; // a gap between exponents that no later digit or point can close

/** A JSON number, held as its digits. It is never rounded. Use compare: === only tells whether two are one object. */
export class Decimal {
  // The value is sign × 0.digits × 10^(point + exponentSign × exponent). The digits have no zero at either end.
  private sign: i32 = 0;
  private digits: string = "";
  private point: i64 = 0;
  private exponentSign: i32 = 1;
  private exponent: string = "";

  private constructor(readonly text: string) {}

  /** Makes a number from its text, as in Decimal.of("499.99"). It throws on any other text. */
  static of(text: string): Decimal {
    const parsed = Decimal.parse(text);
    if (parsed === null) throw new Error(`${text} is not a JSON number`);
    return parsed;
  }

  /** Returns the number that a text holds, if it is written as in JSON. */
  static parse(text: string): Decimal | null {
    const parsed = new Decimal(text);
    const start = isAt(text, 0, "-") ? 1 : 0;
    const dot = isAt(text, start, "0") ? start + 1 : afterDigits(text, start);
    const e = isAt(text, dot, ".") ? afterDigits(text, dot + 1) : dot;
    let end = e;
    if (isAt(text, e, "eE")) {
      const from = isAt(text, e + 1, "+-") ? e + 2 : e + 1;
      end = afterDigits(text, from);
      parsed.exponentSign = isAt(text, e + 1, "-") ? -1 : 1;
      parsed.exponent = text.substring(from);
    }
    if (end !== text.length) return null;

    let first = start;
    while (isAt(text, first, "0.")) first++;
    if (first === e) return new Decimal(text);
    let last = e;
    while (isAt(text, last - 1, "0.")) last--;
    parsed.sign = start === 1 ? -1 : 1;
    parsed.digits = text.substring(first, last).replace(".", "");
    parsed.point = first > dot ? dot - first + 1 : dot - first;
    return parsed;
  }

  /** Returns -1, 0 or 1 as this is less than, equal to or greater than the other: 1e2 equals 100.0. */
  compare(other: Decimal): i32 {
    if (this.sign !== other.sign) return this.sign < other.sign ? -1 : 1;
    const gap = this.placesAbove(other);
    if (gap !== 0) return gap < 0 ? -this.sign : this.sign;
    if (this.digits === other.digits) return 0;
    return this.digits < other.digits ? -this.sign : this.sign;
  }

  /** Whether the number is whole and fits an i64, however it is written: 100, 100.0 or 1e2. */
  get isInt(): bool {
    return this.placesAbove(NOUGHT) >= this.digits.length && this.compare(LEAST) >= 0 && this.compare(MOST) <= 0;
  }

  /** Returns the number as an integer. It throws unless isInt. */
  toInt(): i64 {
    if (!this.isInt) throw new Error("a number is not a whole one of 64 bits");
    const places = this.placesAbove(NOUGHT);
    let whole: i64 = 0;
    for (let i = 0; i < places; i++) whole = whole * 10 + this.sign * digitAt(this.digits, i);
    return whole;
  }

  toString(): string {
    return this.text;
  }

  // How far the first digit lies above the other's, exactly unless that is very far.
  private placesAbove(other: Decimal): i64 {
    let gap: i64 = 0;
    for (let place = max(this.exponent.length, other.exponent.length); place > 0 && abs(gap) < SETTLED; place--) {
      gap = gap * 10 + this.exponentDigit(place) - other.exponentDigit(place);
    }
    return gap + this.point - other.point;
  }

  private exponentDigit(place: i32): i32 {
    return this.exponentSign * digitAt(this.exponent, this.exponent.length - place);
  }
}

const NOUGHT = Decimal.of("0");
const LEAST = Decimal.of("-9223372036854775808");
const MOST = Decimal.of("9223372036854775807");

function isAt(text: string, index: i32, any: string): bool {
  const found = text.charCodeAt(index);
  for (let i = 0; i < any.length; i++) if (any.charCodeAt(i) === found) return true;
  return false;
}

// Returns the index after one digit or more, and -1 if there is none.
function afterDigits(text: string, from: i32): i32 {
  let at = from;
  while (((text.charCodeAt(at) - ZERO) as u32) < 10) at++;
  return at > from ? at : -1;
}

// Outside the digits lie zeros.
function digitAt(digits: string, index: i32): i32 {
  return index >= 0 && index < digits.length ? digits.charCodeAt(index) - ZERO : 0;
}
