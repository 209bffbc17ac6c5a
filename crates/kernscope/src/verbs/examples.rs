//! Checks that the help of every command has examples, and that they are valid command lines.

use clap::{Command, CommandFactory};

use super::Cli;

fn check(command: &Command, typed: &str) {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| *line != "Examples:").skip(1);
    let examples: Vec<&str> = lines.take_while(|line| line.starts_with("  ")).collect();
    assert!(examples.iter().any(|line| line.contains(typed)), "`{typed}` has no example");
    for example in examples {
        for (at, _) in example.match_indices("kernscope ") {
            // Up to a pipe, a redirection, a remark or the end of a substitution, outside quotes.
            let rest = &example[at..];
            let stops = [" | ", " >", " && ", "  ", ")"].map(|stop| rest.find(stop));
            let calls = stops.into_iter().flatten().chain([rest.len()]);
            let words = calls
                .filter_map(|end| shlex::split(&rest[..end]))
                .min_by_key(|words| words.concat().len());
            let words = words.unwrap_or_else(|| panic!("{example}"));
            if let Err(error) = Cli::command().try_get_matches_from(words) {
                panic!("{example}\n{error}");
            }
        }
    }
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        check(inner, &format!("{typed} {}", inner.get_name()));
    }
}

#[test]
fn each_command_has_examples_that_parse() {
    check(&Cli::command(), "kernscope");
}
