//! Durations on the command line.

use std::time::Duration;

const UNITS: [(&str, f64); 9] = [
    ("ns", 1e-9),
    ("µs", 1e-6),
    ("us", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("m", 60.0),
    ("h", 3600.0),
    ("", 1.0),
];

/// How many seconds `90`, `1.5s`, `200ms`, `20m` or `2h` is.
pub fn in_seconds(text: &str) -> Option<f64> {
    UNITS.into_iter().find_map(|(unit, seconds)| {
        let number = text.strip_suffix(unit)?.trim_end().parse::<f64>().ok()?;
        number.is_finite().then_some(number * seconds)
    })
}

/// Reads a time above zero.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match in_seconds(text) {
        Some(seconds) if seconds > 0.0 && seconds < 1e9 => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a time above zero, such as 90, 1.5s, 20m or 2h".to_owned()),
    }
}

/// Reads an instant of a trace, as nanoseconds from its start.
pub fn instant_ns(text: &str) -> Result<u64, String> {
    match in_seconds(text) {
        Some(seconds) if (0.0..1e9).contains(&seconds) => Ok((seconds * 1e9).round() as u64),
        _ => {
            Err("expected a time from the start of the trace, such as 250us, 12.5ms or 3s"
                .to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_takes_every_unit() {
        let times = ["90", "500ms", "2min", "2m", "0", "inf", "2d"].map(|it| seconds(it).ok());
        let expected = [Some(90_000), Some(500), Some(120_000), Some(120_000), None, None, None];
        assert_eq!(times, expected.map(|it| it.map(Duration::from_millis)));
    }
}
