//! Caliper's `.cali` files, split JSON and printed reports.

pub mod cali;
mod metric;
mod rajaperf;
mod record;
pub mod report;
pub mod split;
mod tally;

/// Whether a global may be kept. The rest tell who ran the program, where, and with what around it.
fn is_shareable(global: &str) -> bool {
    const PRIVATE: [&str; 9] = [
        "user",
        "uid",
        "hostname",
        "hostlist",
        "working_directory",
        "executablepath",
        "libraries",
        "cmdline",
        "environ",
    ];
    // The `env` service copies variables under their own names, which are in capitals.
    let is_variable = !global.contains(char::is_lowercase) || global.starts_with("env.");
    !PRIVATE.contains(&global)
        && !is_variable
        && !global.starts_with("opts:")
        && !global.starts_with("spot.")
}
