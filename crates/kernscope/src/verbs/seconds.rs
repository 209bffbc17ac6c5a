//! Durations on the command line.

use std::time::Duration;

/// Reads `90`, `1.5s`, `20m` or `2h`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0)];
    let marked =
        units.iter().find_map(|&(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, unit) = marked.unwrap_or((text, 1.0));
    match number.parse::<f64>().map(|number| number * unit) {
        Ok(seconds) if seconds > 0.0 && seconds < 1e9 => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a time above zero, such as 90, 1.5s, 20m or 2h".to_owned()),
    }
}
