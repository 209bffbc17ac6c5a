//! Numbers as people read them: three significant digits and a unit.

/// A unit of time, so that several figures can share one.
#[derive(Debug, Clone, Copy)]
pub struct TimeUnit {
    nanoseconds: f64,
    /// Its symbol, such as `ms`.
    pub symbol: &'static str,
}

impl TimeUnit {
    /// The unit in which `nanoseconds` has one to three digits before the point.
    pub fn of(nanoseconds: f64) -> Self {
        let (nanoseconds, symbol) = match nanoseconds.abs() {
            ..999.5 => (1.0, "ns"),
            ..999.5e3 => (1e3, "µs"),
            ..999.5e6 => (1e6, "ms"),
            _ => (1e9, "s"),
        };
        TimeUnit { nanoseconds, symbol }
    }

    /// `nanoseconds` in this unit, without the symbol.
    pub fn number(self, nanoseconds: f64) -> String {
        let value = nanoseconds / self.nanoseconds;
        if self.nanoseconds == 1.0 { format!("{value:.0}") } else { three_digits(value) }
    }

    /// Like [`TimeUnit::number`], with as many decimals as `model` has.
    pub fn number_beside(self, nanoseconds: f64, model: f64) -> String {
        let decimals = self.number(model).split_once('.').map_or(0, |(_, digits)| digits.len());
        format!("{:.decimals$}", nanoseconds / self.nanoseconds)
    }
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// A duration, such as `3.35 ms`.
pub fn duration(nanoseconds: f64) -> String {
    let unit = TimeUnit::of(nanoseconds);
    format!("{} {}", unit.number(nanoseconds), unit.symbol)
}

/// A count, such as `1,204`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A count and its noun, such as `1 launch` or `1,204 launches`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// A size, such as `1.50 MiB`.
pub fn bytes(bytes: u64) -> String {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.checked_ilog(1024) {
        None | Some(0) => format!("{bytes} B"),
        Some(power) => {
            let value = bytes as f64 / 1024f64.powi(power as i32);
            format!("{} {}", three_digits(value), UNITS[power as usize - 1])
        }
    }
}

/// Bytes a second, such as `12.5 GB/s`. Rates are in powers of ten, as data sheets give them.
pub fn byte_rate(per_second: f64) -> String {
    rate(per_second, "B/s")
}

/// Floating-point operations a second, such as `9.75 TFLOP/s`.
pub fn flop_rate(per_second: f64) -> String {
    rate(per_second, "FLOP/s")
}

fn rate(per_second: f64, unit: &str) -> String {
    const PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];
    let in_unit = |power: usize| per_second / 1000f64.powi(power as i32);
    let power = (0..5).find(|&power| in_unit(power) < 999.5).unwrap_or(5);
    format!("{} {}{unit}", three_digits(in_unit(power)), PREFIXES[power])
}

/// `part` as a share of `whole`, such as `58.0%`; blank when there is no whole.
pub fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits_across_unit_boundaries() {
        let shown = [0.0, 999.4, 999.6, 9_996.0, 40.4e6, 999.7e6, 7200e9].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "40.4 ms", "1.00 s", "7200 s"]);
    }

    #[test]
    fn counts_and_sizes() {
        assert_eq!([0, 999, 1204, 1_000_000].map(count), ["0", "999", "1,204", "1,000,000"]);
        assert_eq!([0, 1023, 1536, u64::MAX].map(bytes), ["0 B", "1023 B", "1.50 KiB", "16.0 EiB"]);
    }
}
