//! Floating-point numbers as JDK 17's `Double.toString` and `Float.toString` spell them.
//!
//! That is not always the shortest decimal, which Rust and later JDKs print: `2e23` is
//! `1.9999999999999998E23`. The digits are those of Steele and White's free-format algorithm, but
//! with a symmetric margin, whole numbers below 2⁶³ spelled out, and machine words that may overflow.

use std::cmp::Ordering;
use std::num::Wrapping;

pub(crate) fn double(value: f64) -> String {
    spell(value, f64::MANTISSA_DIGITS, f64::MIN_EXP)
}

pub(crate) fn float(value: f32) -> String {
    spell(value.into(), f32::MANTISSA_DIGITS, f32::MIN_EXP)
}

/// The positive number `odd × 2^exponent`, of a format whose last bit at that size is worth `2^ulp`.
#[derive(Clone, Copy)]
struct Binary {
    odd: u64,
    exponent: i32,
    ulp: i32,
}

/// The number `digits × 10^exponent`.
struct Decimal {
    digits: u64,
    exponent: i32,
}

fn spell(value: f64, precision: u32, least_exponent: i32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match value {
        _ if value.is_nan() => "NaN".to_owned(),
        _ if value.is_infinite() => format!("{sign}Infinity"),
        0.0 => format!("{sign}0.0"),
        _ => format!("{sign}{}", Binary::new(value.abs(), precision, least_exponent).to_decimal()),
    }
}

impl Binary {
    fn new(value: f64, precision: u32, least_exponent: i32) -> Self {
        let biased = (value.to_bits() >> 52) as i32;
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        let zeros = mantissa.trailing_zeros();
        let number = Self { odd: mantissa >> zeros, exponent: biased.max(1) - 1075 + zeros as i32, ulp: 0 };
        Self { ulp: (number.log2() + 1).max(least_exponent) - precision as i32, ..number }
    }

    fn log2(self) -> i32 {
        self.odd.ilog2() as i32 + self.exponent
    }

    /// The decimal logarithm from a tangent, rounded down: it is exact, or one too high.
    fn estimate_log10(self) -> i32 {
        let fraction = self.odd as f64 / (1u64 << self.odd.ilog2()) as f64;
        #[allow(clippy::approx_constant, reason = "the digits depend on exactly this approximation")]
        let estimate = (fraction - 1.5) * 0.289529654 + 0.176091259 + f64::from(self.log2()) * 0.301029995663981;
        estimate.floor() as i32
    }

    fn to_decimal(self) -> Decimal {
        if self.exponent >= 0 && self.log2() < 63 {
            // Only the digits below a quarter of the last bit are rounded away.
            let dropped = (1u64 << (self.ulp - 2).max(0)).ilog10();
            let unit = 10u64.pow(dropped);
            return Decimal { digits: ((self.odd << self.exponent) + unit / 2) / unit, exponent: dropped as i32 };
        }

        // Scale so that `value / unit` is the number over `10^log10`, and `margin / unit` is half its last bit.
        let log10 = self.estimate_log10();
        let margin_twos = self.ulp - if self.odd == 1 { 2 } else { 1 };
        let shared = margin_twos.min(log10);
        let value = Product { factor: self.odd, fives: (-log10).max(0), twos: self.exponent - shared };
        let margin = Product { factor: 1, twos: margin_twos - shared, ..value };
        let unit = Product { factor: 1, fives: log10.max(0), twos: log10 - shared };

        let bits_of_fives = |fives: i32| (f64::from(fives) * 5f64.log2()).ceil() as i32;
        let value_bits = self.odd.ilog2() as i32 + 1 + value.twos + bits_of_fives(value.fives);
        match value_bits.max(unit.twos + 1 + bits_of_fives(unit.fives + 1)) {
            ..32 => generate::<Wrapping<i32>>(value, margin, unit, log10),
            32..64 => generate::<Wrapping<i64>>(value, margin, unit, log10),
            64.. => generate::<Big>(value, margin, unit, log10),
        }
    }
}

/// `factor × 5^fives × 2^twos`.
#[derive(Clone, Copy)]
struct Product {
    factor: u64,
    fives: i32,
    twos: i32,
}

impl Product {
    fn evaluate<N: Number>(self) -> N {
        let power = |number: N, base, exponent| (0..exponent).fold(number, |number, _| number.times(base));
        power(power(N::new(self.factor), 5, self.fives), 2, self.twos)
    }
}

/// Takes digits of `value / unit` until what is left is within `margin` of a whole digit.
fn generate<N: Number>(value: Product, margin: Product, unit: Product, mut log10: i32) -> Decimal {
    let mut rest = value.evaluate::<N>();
    let mut margin = margin.evaluate::<N>();
    let unit = unit.evaluate::<N>();
    let ten_units = unit.clone().times(10);
    let mut decimal = Decimal { digits: 0, exponent: log10 + 1 };
    let mut is_first = true;
    loop {
        decimal = Decimal { digits: decimal.digits * 10, exponent: decimal.exponent - 1 };
        while rest >= unit {
            rest = rest.minus(&unit);
            decimal.digits += 1;
        }
        rest = rest.times(10);
        margin = margin.times(10);
        let overflowed = !is_first && margin <= N::new(0);
        let can_round_down = overflowed || rest < margin;
        let can_round_up = overflowed || rest.clone().plus(&margin).cmp(&ten_units) >= N::REACHES;
        if std::mem::take(&mut is_first) {
            log10 -= i32::from(decimal.digits == 0 && !can_round_up);
            // Scientific notation shows a second digit in any case, so it gets a true one.
            if !(-3..8).contains(&log10) {
                continue;
            }
        }
        let rounds_up = match (can_round_down, can_round_up) {
            (false, false) => continue,
            (true, true) => match rest.times(2).compare_by_difference(&ten_units) {
                Ordering::Equal => decimal.digits % 2 == 1,
                nearer => nearer.is_gt(),
            },
            (_, up) => up,
        };
        decimal.digits += u64::from(rounds_up);
        return decimal;
    }
}

impl std::fmt::Display for Decimal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = self.digits.to_string();
        let log10 = digits.len() as i32 - 1 + self.exponent;
        let digits = digits.trim_end_matches('0');
        let with_point_after = |count: usize| {
            let digits = format!("{digits:0<width$}", width = count + 1);
            format!("{}.{}", &digits[..count], &digits[count..])
        };
        match log10 {
            -3..0 => write!(f, "0.{}{digits}", "0".repeat((-1 - log10) as usize)),
            0..7 => f.write_str(&with_point_after(log10 as usize + 1)),
            _ => write!(f, "{}E{log10}", with_point_after(1)),
        }
    }
}

/// The arithmetic that digits are generated in.
trait Number: Clone + Ord {
    /// How the upper end of the margin must at least compare with the next digit to allow rounding up.
    const REACHES: Ordering;

    fn new(value: u64) -> Self;
    fn times(self, factor: u8) -> Self;
    fn plus(self, other: &Self) -> Self;
    fn minus(self, other: &Self) -> Self;

    fn compare_by_difference(self, other: &Self) -> Ordering {
        self.minus(other).cmp(&Self::new(0))
    }
}

macro_rules! machine_words {
    ($($word:ty),*) => {$(
        impl Number for Wrapping<$word> {
            const REACHES: Ordering = Ordering::Greater;

            fn new(value: u64) -> Self {
                Self(value as $word)
            }

            fn times(self, factor: u8) -> Self {
                self * Self(factor.into())
            }

            fn plus(self, other: &Self) -> Self {
                self + other
            }

            fn minus(self, other: &Self) -> Self {
                self - other
            }
        }
    )*};
}
machine_words!(i32, i64);

/// An integer wide enough for any scaled `double`, with its most significant word first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Big([u64; 14]);

impl Big {
    /// Replaces each word with what `operation` makes of it and its position, carrying upwards.
    fn carrying(mut self, operation: impl Fn(i128, usize) -> i128) -> Self {
        let mut carry = 0;
        for (position, word) in self.0.iter_mut().enumerate().rev() {
            let result = operation((*word).into(), position) + carry;
            (*word, carry) = (result as u64, result >> 64);
        }
        self
    }
}

impl Number for Big {
    const REACHES: Ordering = Ordering::Equal;

    fn new(value: u64) -> Self {
        let mut words = [0; 14];
        words[13] = value;
        Self(words)
    }

    fn times(self, factor: u8) -> Self {
        self.carrying(|word, _| word * i128::from(factor))
    }

    fn plus(self, other: &Self) -> Self {
        self.carrying(|word, position| word + i128::from(other.0[position]))
    }

    fn minus(self, other: &Self) -> Self {
        self.carrying(|word, position| word - i128::from(other.0[position]))
    }

    fn compare_by_difference(self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_by_jdk_17() {
        for (value, spelled) in [
            (-0.0, "-0.0"),
            (100.0, "100.0"),
            (0.001, "0.001"),
            (0.0001, "1.0E-4"),
            (9999999.5, "9999999.5"),
            (1e7, "1.0E7"),
            (2e23, "1.9999999999999998E23"),
            (2.82879384806159e17, "2.82879384806159008E17"),
            (5e-324, "4.9E-324"),
            (f64::MAX, "1.7976931348623157E308"),
            (f64::NEG_INFINITY, "-Infinity"),
            (-f64::NAN, "NaN"),
        ] {
            assert_eq!(double(value), spelled);
        }
        assert_eq!(float(f32::MIN_POSITIVE), "1.17549435E-38");
        assert_eq!(float(2147483648.0), "2.14748365E9");
        assert_eq!(float(0.1), "0.1");
    }
}
