//! Numbers in any locale's spelling, kept exact.

use crate::reading::error::excerpt;

/// What stands before the decimals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// A unit of time, as the power of ten that makes it nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WrittenUnit(i32);

impl WrittenUnit {
    pub const NANOSECOND: WrittenUnit = WrittenUnit(0);
    pub const MICROSECOND: WrittenUnit = WrittenUnit(3);
    pub const SECOND: WrittenUnit = WrittenUnit(9);

    pub fn named(name: &str) -> Option<WrittenUnit> {
        let name = name.trim().to_lowercase().replace(['µ', 'μ'], "u");
        Some(WrittenUnit(match name.as_str() {
            "ns" | "nsec" | "nsecond" => 0,
            "us" | "usec" | "usecond" => 3,
            "ms" | "msec" | "msecond" => 6,
            "s" | "sec" | "second" | "seconds" => 9,
            _ => return None,
        }))
    }

    /// How many nanoseconds it has.
    pub fn nanoseconds(self) -> f64 {
        10u32.pow(self.0.unsigned_abs()).into()
    }
}

/// `digits` times ten to the `exponent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    digits: u128,
    exponent: i32,
}

/// Why a text gave no number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumberFault {
    NotANumber,
    /// Like `1,234`, where nothing says which mark is the decimal one.
    Ambiguous,
}

impl NumberFault {
    pub fn describe(self, text: &str) -> String {
        let text = excerpt(text);
        match self {
            NumberFault::NotANumber => format!("expected a number of at least 0, found {text}"),
            NumberFault::Ambiguous => format!(
                "{text} may have a decimal mark or a thousands separator, and no other number \
                 tells which; save the table without thousands separators and with decimal points"
            ),
        }
    }
}

impl Decimal {
    /// Reads `text`. `mark` settles the cases that its own spelling does not.
    pub fn parse(text: &str, mark: Option<DecimalMark>) -> Result<Decimal, NumberFault> {
        let text = text.trim();
        if let Ok(whole) = text.parse::<u64>() {
            return Ok(Decimal { digits: whole.into(), exponent: 0 });
        }
        match (Self::readings(text), mark) {
            ([Some(a), Some(b)], None) if a != b => Err(NumberFault::Ambiguous),
            ([_, Some(number)], Some(DecimalMark::Comma)) => Ok(number),
            ([point, comma], _) => point.or(comma).ok_or(NumberFault::NotANumber),
        }
    }

    /// Reads what a program wrote, which has a point unless its spelling says otherwise.
    pub fn plain(text: &str) -> Option<Decimal> {
        Self::parse(text, Some(DecimalMark::Point)).ok()
    }

    /// Reads a count, in which a mark can only group thousands.
    pub fn count(text: &str) -> Option<u64> {
        Self::readings(text.trim()).into_iter().flatten().filter_map(Decimal::whole).max()
    }

    /// The one mark with which `text` is a number, if there is just one.
    pub fn evidence(text: &str) -> Option<DecimalMark> {
        match Self::readings(text) {
            [Some(_), None] => Some(DecimalMark::Point),
            [None, Some(_)] => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// What `text` is with a decimal point, and with a decimal comma.
    fn readings(text: &str) -> [Option<Decimal>; 2] {
        [Self::with(text, '.', ','), Self::with(text, ',', '.')]
    }

    fn with(text: &str, decimal: char, grouping: char) -> Option<Decimal> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?.into()),
            None => (text, 0),
        };
        let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
        let separators = [grouping, ' ', '\u{202f}', '\u{2009}', '\'', '’'];
        let may_be_grouped = mantissa.len() == text.len();
        if whole.contains(separators)
            && !(may_be_grouped && is_grouped(whole.split(separators).collect()))
        {
            return None;
        }
        let whole = whole.chars().filter(|c| !separators.contains(c));
        let mut number = Decimal { digits: 0, exponent };
        for (digit, is_decimal) in
            whole.map(|c| (c, false)).chain(fraction.chars().map(|c| (c, true)))
        {
            let digit = digit.to_digit(10)?;
            // Decimals past the thirtieth digit change no time.
            if !is_decimal || number.digits < 10u128.pow(30) {
                number.digits = number.digits.checked_mul(10)?.checked_add(digit.into())?;
                number.exponent = number.exponent.checked_sub(is_decimal.into())?;
            }
        }
        mantissa.contains(|c: char| c.is_ascii_digit()).then_some(number)
    }

    /// The nearest whole number of nanoseconds, unless that is out of range.
    pub fn nanoseconds(self, unit: WrittenUnit) -> Option<u64> {
        let exponent = self.exponent.saturating_add(unit.0);
        let scaled = match (10u128.checked_pow(exponent.unsigned_abs()), exponent >= 0) {
            (scale, true) => self.digits.checked_mul(scale?)?,
            (Some(scale), false) => self.digits.checked_add(scale / 2)? / scale,
            (None, false) => 0,
        };
        scaled.try_into().ok()
    }

    fn whole(self) -> Option<u64> {
        let scale = 10u128.checked_pow(self.exponent.min(0).unsigned_abs())?;
        self.digits.is_multiple_of(scale).then(|| self.nanoseconds(WrittenUnit::NANOSECOND))?
    }

    pub fn value(self) -> f64 {
        self.digits as f64 * self.resolution()
    }

    /// What its last digit is worth.
    pub fn resolution(self) -> f64 {
        10f64.powi(self.exponent)
    }
}

/// Threes, or in India twos before the last three.
fn is_grouped(groups: Vec<&str>) -> bool {
    let [first, middle @ .., last] = &groups[..] else { return false };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && [2, 3].iter().any(|&size| middle.iter().all(|group| group.len() == size))
}

/// The number that `text` is, if it has only digits.
#[inline]
pub fn integer<Number: TryFrom<u64>>(text: &[u8]) -> Option<Number> {
    // A file that went through a data frame has floats for integers.
    let text = text.strip_suffix(b".0").unwrap_or(text);
    if !(1..=19).contains(&text.len()) {
        return None;
    }
    let add =
        |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
    text.iter().try_fold(0, add)?.try_into().ok()
}

/// The first three numbers in `list`.
pub fn sizes<Size: TryFrom<u64> + Default>(list: &[u8]) -> [Size; 3] {
    let mut numbers = list.split(|byte| !byte.is_ascii_digit()).filter_map(integer);
    [(); 3].map(|()| numbers.next().unwrap_or_default())
}

/// `text` as its number and its unit, such as `44.777` and `ms`.
pub fn split_unit(text: &str) -> (&str, &str) {
    let text = text.trim();
    let is_unit = |c: char| c.is_alphabetic() || c == '%' || c == '/';
    let (number, unit) = text.split_at(text.trim_end_matches(is_unit).len());
    (number.trim_end(), unit)
}

/// The nanoseconds in a text such as `11.48 ms`.
pub fn duration(text: &str) -> Option<u64> {
    let (number, unit) = split_unit(text);
    Decimal::plain(number)?.nanoseconds(WrittenUnit::named(unit)?)
}

/// Seconds as nanoseconds, unless they are negative, absurd or no number.
pub fn from_seconds(seconds: f64) -> Option<u64> {
    (0.0..1e10).contains(&seconds).then(|| (seconds * 1e9).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_microseconds(text: &str, mark: Option<DecimalMark>) -> Result<u64, NumberFault> {
        Decimal::parse(text, mark)
            .map(|number| number.nanoseconds(WrittenUnit::MICROSECOND).unwrap())
    }

    #[test]
    fn reads_every_locale() {
        for text in [
            "1940458.5",
            "1,940,458.5",
            "1.940.458,5",
            "1 940 458,5",
            "19,40,458.5",
            "1'940'458.5",
            "1.9404585e+06",
        ] {
            assert_eq!(in_microseconds(text, None), Ok(1_940_458_500), "{text}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_need_to_be_told() {
        assert_eq!(in_microseconds("1,234", None), Err(NumberFault::Ambiguous));
        assert_eq!(in_microseconds("1,234", Some(DecimalMark::Comma)), Ok(1234));
        assert_eq!(in_microseconds("1,234", Some(DecimalMark::Point)), Ok(1_234_000));
        assert_eq!(in_microseconds("0,234", None), Ok(234));
        assert_eq!(
            ["1,234", "1.234", "1.0", "1.5"].map(Decimal::count),
            [Some(1234), Some(1234), Some(1), None]
        );
    }

    #[test]
    fn a_number_with_an_exponent_has_no_thousands() {
        assert_eq!(Decimal::count("1.200E+03"), Some(1200));
    }

    #[test]
    fn timestamps_past_two_to_the_53_stay_exact() {
        assert_eq!(in_microseconds("9007199254740.993", None), Ok(9_007_199_254_740_993));
    }

    #[test]
    fn refuses_what_is_no_number() {
        for text in ["", "-1", "1.2.3", "127.0.0.1", "nan", "e5", ".", "1e99999", "0x10"] {
            assert_eq!(Decimal::parse(text, None), Err(NumberFault::NotANumber), "{text}");
        }
    }
}
