//! The numbers that compilers put in names, which follow the order or the lines of the source.

use std::ops::Range;

/// What stands before the number of a lambda or an OpenMP region.
const MARKERS: [&str; 7] =
    ["#", "$_", "'lambda", "_omp_fn.", "_omp_fn$", "omp_outlined.", "[omp target l"];

/// Where they are in `name`, in order.
pub fn find(name: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    let numbers = std::iter::from_fn(move || {
        let start = end + name[end..].find(|c: char| c.is_ascii_digit())?;
        end = start + name[start..].bytes().take_while(u8::is_ascii_digit).count();
        Some(start..end)
    });
    numbers.filter(|number| MARKERS.iter().any(|marker| name[..number.start].ends_with(marker)))
}

/// `name` without them.
pub fn without_ordinals(name: &str) -> String {
    let (mut plain, mut done) = (String::with_capacity(name.len()), 0);
    for number in find(name) {
        plain += &name[done..number.start];
        done = number.end;
    }
    plain + &name[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compilers_numbers_go() {
        assert_eq!(without_ordinals("k2<64, Δ::{lambda()#12}>"), "k2<64, Δ::{lambda()#}>");
        assert_eq!(without_ordinals("f::$_0::'lambda2'._omp_fn.3"), "f::$_::'lambda'._omp_fn.");
    }
}
