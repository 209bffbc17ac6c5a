//! The line with which the Julia package opens each method's listing. Julia compiles every method
//! apart, so only the package can tell which listing a call leads to.
//!
//! ```text
//! ; Call graph: 1 -> 2 3 ? name
//! ```
//!
//! Method 1 calls methods 2 and 3, and `name` by a dispatch at run time. Its counterpart in the
//! other build is method 1 too. Any other call that it makes runs the same code in both.

pub const OPENER: &str = "; Call graph: ";

/// What one such line says.
#[derive(Debug)]
pub struct CalledMethod<'a> {
    pub number: u32,
    pub callees: Vec<u32>,
    /// Empty if the function is not known either.
    pub dispatched: Option<&'a str>,
}

impl<'a> CalledMethod<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let (number, calls) = line.strip_prefix(OPENER)?.split_once(" ->")?;
        let (callees, dispatched) = match calls.split_once('?') {
            Some((callees, name)) => (callees, Some(name.trim())),
            None => (calls, None),
        };
        let callees =
            callees.split_whitespace().map(|it| it.parse().ok()).collect::<Option<_>>()?;
        Some(CalledMethod { number: number.parse().ok()?, callees, dispatched })
    }
}
