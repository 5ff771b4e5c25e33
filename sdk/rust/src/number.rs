//! Exact comparison of JSON numbers.

use std::cmp::Ordering;
use std::fmt;

/// A JSON number, held as its digits. It is never rounded, and work on it takes time linear in its text.
/// It compares with another, or with an `i64`, by value: 1e2 equals 100.0.
#[derive(Clone, Copy)]
pub struct Number(pub(crate) &'static [u8]);

impl Number {
    /// Makes a number from its text, as in `const LIMIT: Number = Number::new("499.99")`. It panics on any other text.
    pub const fn new(text: &'static str) -> Self {
        Self::parse(text).expect("not a JSON number")
    }

    /// Returns the number that a text holds, if it is written as in JSON.
    pub const fn parse(text: &'static str) -> Option<Self> {
        let mut rest = text.as_bytes();
        if let [b'-', tail @ ..] = rest {
            rest = tail;
        }
        let mut rest = match rest {
            [b'0', tail @ ..] => Some(tail),
            _ => after_digits(rest),
        };
        if let Some([b'.', tail @ ..]) = rest {
            rest = after_digits(tail);
        }
        if let Some([b'e' | b'E', b'+' | b'-', tail @ ..] | [b'e' | b'E', tail @ ..]) = rest {
            rest = after_digits(tail);
        }
        match rest {
            Some([]) => Some(Self(text.as_bytes())),
            _ => None,
        }
    }

    /// Returns the number if it is whole and fits.
    pub fn to_i64(self) -> Option<i64> {
        let parts = Parts::of(self.0);
        if parts.sign == 0 {
            return Some(0);
        }
        let (mut digits, mut whole) = (parts.digits(), 0i64);
        for _ in 0..parts.places_above(&Parts::default()) {
            whole = whole.checked_mul(10)?.checked_add(parts.sign * digits.next().unwrap_or(0))?;
        }
        digits.all(|digit| digit == 0).then_some(whole)
    }
}

/// Skips one digit or more.
const fn after_digits(mut text: &[u8]) -> Option<&[u8]> {
    let len = text.len();
    while let [b'0'..=b'9', tail @ ..] = text {
        text = tail;
    }
    if text.len() < len { Some(text) } else { None }
}

/// The value is sign × 0.DIGITS × 10^(point + exponent). The digits start with no zero, and may hold a dot.
#[derive(Default)]
struct Parts<'a> {
    sign: i64,
    digits: &'a [u8],
    point: i64,
    exponent_sign: i64,
    exponent: &'a [u8],
}

impl<'a> Parts<'a> {
    fn of(text: &'a [u8]) -> Self {
        let (sign, text) = cut_sign(text);
        let mut halves = text.split(|c| matches!(c, b'e' | b'E'));
        let mantissa = halves.next().unwrap_or_default();
        let (exponent_sign, exponent) = cut_sign(halves.next().unwrap_or_default());
        let Some(start) = mantissa.iter().position(|c| matches!(c, b'1'..=b'9')) else {
            return Self::default();
        };
        let dot = mantissa.iter().position(|&c| c == b'.').unwrap_or(mantissa.len());
        let point = dot as i64 - start as i64 + i64::from(start > dot);
        Self { sign, digits: &mantissa[start..], point, exponent_sign, exponent }
    }

    fn digits(&self) -> impl Iterator<Item = i64> {
        self.digits.iter().filter(|&&c| c != b'.').map(|&c| i64::from(c - b'0'))
    }

    fn exponent_digit(&self, place: usize) -> i64 {
        let at = self.exponent.len().checked_sub(place);
        at.map_or(0, |at| self.exponent_sign * i64::from(self.exponent[at] - b'0'))
    }

    /// Returns how far the first digit lies above the other's, exactly unless that is very far.
    fn places_above(&self, other: &Self) -> i64 {
        const SETTLED: i64 = 1 << 40; // a gap that no later digit or point can close
        let mut gap = 0i64;
        for place in (1..=self.exponent.len().max(other.exponent.len())).rev() {
            gap = (gap * 10 + self.exponent_digit(place) - other.exponent_digit(place)).clamp(-SETTLED, SETTLED);
        }
        gap + self.point - other.point
    }
}

fn cut_sign(text: &[u8]) -> (i64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    }
}

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let (a, b) = (Parts::of(a), Parts::of(b));
    if a.sign != b.sign {
        return a.sign.cmp(&b.sign);
    }
    let (mut gap, mut left, mut right) = (a.places_above(&b), a.digits(), b.digits());
    while gap == 0 {
        match (left.next(), right.next()) {
            (None, None) => break,
            (x, y) => gap = x.unwrap_or(0) - y.unwrap_or(0),
        }
    }
    (gap * a.sign).cmp(&0)
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(self.0, other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl PartialOrd<i64> for Number {
    fn partial_cmp(&self, other: &i64) -> Option<Ordering> {
        Some(compare(self.0, other.to_string().as_bytes()))
    }
}

impl PartialEq<i64> for Number {
    fn eq(&self, other: &i64) -> bool {
        self.to_i64() == Some(*other)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(self.0))
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
