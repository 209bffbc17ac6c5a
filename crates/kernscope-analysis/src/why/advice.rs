//! The `bisect` command that would find which of the changed versions matters.

use kernscope_env::{ChangeKind, Diff, EnvChange, Environment, Section};
use kernscope_profile::Profile;
use kernscope_site::base_name;

use crate::compare::{ComparedRow, Measure};

/// What makes such a run again. A rank knows only its own command, and not its launcher's.
pub fn command_line(run: &Profile) -> Vec<String> {
    let is_job = run.ranks.len() > 1 && run.ranks.iter().all(|rank| rank.origin.is_some());
    let launcher = is_job.then(|| ["LAUNCHER".into(), "-n".into(), run.ranks.len().to_string()]);
    launcher.into_iter().flatten().chain(run.command.iter().cloned()).collect()
}

/// The command for the slowdown of `row`, or of the whole run; nothing if no version changed.
pub fn bisect_command(
    diff: &Diff,
    after: &Environment,
    (row, growth): (Option<&ComparedRow>, f64),
    command: &[String],
) -> Option<String> {
    let mut words: Vec<String> = vec!["kernscope".into(), "bisect".into()];
    let quoted = |word: &str| shlex::try_quote(word).ok().map(String::from);
    let mut test = shlex::try_join(command.iter().map(String::as_str)).ok()?;
    let is_step =
        |change: &EnvChange| matches!(change.kind, ChangeKind::Upgraded | ChangeKind::Downgraded);
    match &diff.packages[..] {
        [only] if is_step(only) => {
            let (good, bad) = (only.before.as_deref()?, only.after.as_deref()?);
            words.push(
                shlex::try_join(["--package", &only.name, "--good", good, "--bad", bad]).ok()?,
            );
        }
        [first, ..] => {
            let lock = after.locks.iter().find(|lock| Some(lock.ecosystem) == first.ecosystem)?;
            let old = format!("BEFORE/{}", lock.file);
            words.push(shlex::try_join(["--good-lock", &old, "--bad-lock", &lock.file]).ok()?);
        }
        [] => {
            let is_tool = |change: &&EnvChange| {
                after
                    .machine
                    .iter()
                    .any(|fact| fact.name == change.name && fact.section != Section::System)
            };
            let versions = |change: &EnvChange| {
                let version = |text: &Option<String>| {
                    let mut words = text.as_deref()?.split([' ', ',']);
                    words
                        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
                        .map(String::from)
                };
                Some([version(&change.before)?, version(&change.after)?])
                    .filter(|[old, new]| old != new)
            };
            let [good, bad] = diff.machine.iter().filter(is_tool).find_map(versions)?;
            let list = format!("{},{}", quoted(&good)?, quoted(&bad)?);
            words.extend(["--versions".into(), list]);
            test = "./BUILD-AND-RUN {}".into();
        }
    }
    let slower = slower_options(row.and_then(|row| row.before.as_ref()), growth)?;
    Some(format!("{}{slower} -- {test}", words.join(" ")))
}

/// ` --slower N --kernel PATTERN`, for a kernel or the whole run that is slower by `growth`.
pub(crate) fn slower_options(kernel: Option<&Measure>, growth: f64) -> Option<String> {
    // Half the slowdown lies as far from the good end as from the bad.
    let mut options = format!(" --slower {:.0}", (50.0 * growth).max(1.0));
    if let Some(Measure { site, name, is_function_sum, .. }) = kernel {
        let line = site.file.as_deref().zip(site.line);
        let line = line.map(|(file, line)| format!("{}:{line}", base_name(file)));
        let function = site.function.as_ref().filter(|_| *is_function_sum);
        options += " --kernel ";
        options += &shlex::try_quote(line.as_ref().or(function).unwrap_or(name)).ok()?;
    }
    Some(options)
}

#[cfg(test)]
mod tests {
    use kernscope_profile::Rank;

    use super::*;

    #[test]
    fn a_job_is_tried_again_with_all_its_ranks() {
        let mut run = Profile { command: vec!["./app".into()], ..Profile::default() };
        assert_eq!(command_line(&run), ["./app"]);
        run.ranks = vec![Rank { origin: Some("node".into()), ..Rank::default() }; 4];
        assert_eq!(command_line(&run), ["LAUNCHER", "-n", "4", "./app"]);
    }
}
