//! The `kernscope` command. It alone prints and exits; the other crates return values.

use std::process::ExitCode;

fn main() -> ExitCode {
    kernscope::main()
}
