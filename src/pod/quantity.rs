//! Kubernetes quantities, compared exactly.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount in billionths of a unit, which is the finest that Kubernetes keeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

/// The text is not a quantity.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a quantity, such as 250m, 1.5 or 64Mi")]
pub struct NotAQuantity;

impl Quantity {
    /// Reads a string or a number, as a manifest may hold either.
    pub fn from_json(value: &Value) -> Result<Self, NotAQuantity> {
        match value {
            Value::String(text) => text.parse(),
            Value::Number(number) => number.to_string().parse(),
            _ => Err(NotAQuantity),
        }
    }

    /// A whole number of units.
    pub fn units(units: i64) -> Self {
        Self(i128::from(units) * NANOS_PER_UNIT)
    }

    /// A whole number of thousandths of a unit.
    pub fn millis(millis: i64) -> Self {
        Self(i128::from(millis) * NANOS_PER_MILLI)
    }

    /// The number of units, for comparing with a measurement.
    pub fn as_f64(self) -> f64 {
        self.0 as f64 / NANOS_PER_UNIT as f64
    }

    /// The whole thousandths of a unit.
    pub fn in_millis(self) -> i128 {
        self.0 / NANOS_PER_MILLI
    }

    /// The sum, which stops at the largest amount that can be held.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The product, which stops at the largest amount that can be held.
    #[must_use]
    pub fn times(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }

    /// Whether this is a whole number of `step`s.
    pub fn is_multiple_of(self, step: Self) -> bool {
        self.0.checked_rem(step.0) == Some(0)
    }

    /// Whether the API server stores this amount as it is. It rounds up anything finer than `1m`.
    pub fn is_stored_exactly(self) -> bool {
        self.0 % NANOS_PER_MILLI == 0 && self <= Self::units(i64::MAX)
    }

    /// The shortest spelling with a binary suffix if `binary` and one fits, else a decimal one.
    pub fn spelled(self, binary: bool) -> String {
        let shortest = |mut amount: i128, base: i128, suffixes: &[&str]| {
            let mut power = 0;
            while amount % base == 0 && power + 1 < suffixes.len() {
                amount /= base;
                power += 1;
            }
            format!("{amount}{}", suffixes[power])
        };
        if self.0 == 0 {
            "0".to_owned()
        } else if binary && self.0 % NANOS_PER_UNIT == 0 && self >= Self::units(1024) {
            shortest(self.0 / NANOS_PER_UNIT, 1024, &BINARY)
        } else {
            shortest(self.0, 1000, &DECIMAL)
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(self.is_multiple_of(Self::units(1024 * 1024))))
    }
}

/// The powers of ten and of 1,024 that a suffix stands for.
fn scale(suffix: &str) -> Result<(i64, usize), NotAQuantity> {
    if let Some((_, exponent)) = DECIMAL.iter().zip((-9..).step_by(3)).find(|(s, _)| **s == suffix) {
        return Ok((exponent, 0));
    }
    if let Some(power) = BINARY.iter().position(|s| *s == suffix) {
        return Ok((0, power));
    }
    let exponent = suffix.strip_prefix(['e', 'E']).ok_or(NotAQuantity)?;
    Ok((exponent.parse::<i32>().map_err(|_| NotAQuantity)?.into(), 0))
}

/// Multiplies decimal digits, most significant first, so that no length of input overflows.
fn multiply(digits: &mut Vec<u8>, factor: u32) {
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        carry += u32::from(*digit) * factor;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    while carry > 0 {
        digits.insert(0, (carry % 10) as u8);
        carry /= 10;
    }
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Self, NotAQuantity> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(NotAQuantity);
        }
        let (exponent, binary_power) = scale(suffix)?;
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|b| b - b'0').collect();
        for _ in 0..binary_power {
            multiply(&mut digits, 1024);
        }

        let shift = exponent + 9 - i64::try_from(fraction.len()).map_err(|_| NotAQuantity)?;
        let too_fine = usize::try_from(-shift).unwrap_or(0).min(digits.len());
        let (kept, dropped) = digits.split_at(digits.len() - too_fine);
        let mut nanos = kept
            .iter()
            .fold(0_i128, |sum, &digit| sum.saturating_mul(10).saturating_add(digit.into()))
            .saturating_mul(10_i128.saturating_pow(u32::try_from(shift).unwrap_or(0)))
            .saturating_add(dropped.iter().any(|&digit| digit != 0).into());
        if binary_power > 0 {
            nanos = nanos.min(Self::units(i64::MAX).0);
        }
        Ok(Self(if text.starts_with('-') { -nanos } else { nanos }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn q(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (a, b) in [
            ("1", "1000m"),
            ("1Ki", "1024000m"),
            ("1e3", "1k"),
            ("1E", "1e18"),
            ("1.5Gi", "1536Mi"),
            ("+.5", "500m"),
            ("1.", "1"),
            ("129e6", "129M"),
            ("9Ei", "9223372036854775807"),
            ("0.0000000001", "1n"),
            ("1e-2147483648", "1n"),
            ("0e2147483647", "0"),
        ] {
            assert_eq!(q(a), q(b), "{a} and {b}");
        }
    }

    #[test]
    fn amounts_that_floats_confuse_are_ordered() {
        assert!(q("9007199254740993") > q("9007199254740992"));
        assert!(q("1G") < q("1Gi"));
        assert!(q("-1") < q("0"));
        assert_eq!(q("1k").plus(q("1Ki")), q("2024"));
    }

    #[test]
    fn a_huge_amount_saturates() {
        assert_eq!(q(&"9".repeat(500)).plus(q("1")), q("1e2147483647"));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "Mi", "1MB", "1 Mi", "1.2.3", "1K", "1e", "--1", "1e1.5", "٣"] {
            assert_eq!(text.parse::<Quantity>(), Err(NotAQuantity), "{text}");
        }
    }

    #[test]
    fn the_spelling_is_the_api_servers() {
        for (text, spelled) in [("0.5", "500m"), ("1000m", "1"), ("1.5Gi", "1536Mi"), ("0.5Ki", "512")] {
            assert_eq!(q(text).spelled(text.ends_with('i')), spelled);
        }
    }
}
