//! The naming rule: which frame of a stack is the site.

use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::frame::Frame;
use crate::origin::{Origin, PathEvidence};
use crate::paths::{base_name, endings};
use crate::site::Site;

/// What a project says about its own code, as globs on a function, a source path or a library.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patterns {
    /// Frames that are never a site, such as the project's launch wrappers.
    pub skip: Vec<String>,
    /// Frames that are the user's, whatever the built-in lists say. `skip` wins over these.
    pub keep: Vec<String>,
}

impl Patterns {
    /// Adds the patterns of `other`. One that it keeps is no longer skipped, and the reverse.
    pub fn overlay(&mut self, other: &Patterns) {
        for list in [&mut self.skip, &mut self.keep] {
            list.retain(|pattern| !other.skip.contains(pattern) && !other.keep.contains(pattern));
        }
        self.skip.extend_from_slice(&other.skip);
        self.keep.extend_from_slice(&other.keep);
    }
}

/// A pattern that is not a glob.
#[derive(Debug, thiserror::Error)]
#[error("`{pattern}` is not a valid pattern: {cause}; write `[[]` for a literal bracket")]
pub struct PatternError {
    pattern: String,
    cause: &'static str,
}

/// The naming rule, with a project's patterns.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    skip: Vec<glob::Pattern>,
    keep: Vec<glob::Pattern>,
}

impl Rules {
    /// Compiles `patterns`.
    pub fn new(patterns: &Patterns) -> Result<Self, PatternError> {
        Ok(Rules { skip: compile(&patterns.skip)?, keep: compile(&patterns.keep)? })
    }

    /// The site of a launch with this label and stack, innermost frame first.
    pub fn site(&self, label: &str, stack: &[&Frame]) -> Site {
        self.site_by(label, stack, || self.choose(stack))
    }

    pub(crate) fn site_by<'a>(
        &self,
        label: &str,
        stack: &[&Frame],
        choose: impl Fn() -> Choice<'a>,
    ) -> Site {
        let from_stack = || choose().site(Self::is_nameless(label));
        let Some(mut site) = Site::from_label(label) else { return from_stack() };
        let as_frame =
            Frame { function: site.function.clone(), file: site.file.clone(), ..Frame::default() };
        if matches_any(&self.skip, &as_frame) && !stack.is_empty() {
            return from_stack();
        }
        // A macro's own frame has the scopes that its label lacks.
        if let [only] = stack
            && only.is_script()
            && only.line == site.line
        {
            site.function = only.function.clone().or(site.function);
        }
        // `__func__` in a lambda does not name the function around it, but the stack does.
        if site.function.as_deref() == Some("operator()") {
            let file = site.file.as_deref().map(base_name);
            let namesake = stack.iter().find(|frame| frame.file.as_deref().map(base_name) == file);
            site.function = namesake.and_then(|frame| frame.function.clone()).or(site.function);
        }
        site
    }

    /// Whether all of a runtime's kernels share this label, as OpenMP's do.
    pub fn is_nameless(label: &str) -> bool {
        label.starts_with("omp ") || label.starts_with("acc ")
    }

    /// Those of `patterns` that match none of `frames`, and so are likely mistyped.
    pub fn unmatched<'a>(patterns: &'a Patterns, frames: &[Frame]) -> Vec<&'a str> {
        let is_idle = |text: &&str| {
            glob::Pattern::new(text)
                .is_ok_and(|pattern| !frames.iter().any(|frame| matches(&pattern, frame)))
        };
        patterns.skip.iter().chain(&patterns.keep).map(String::as_str).filter(is_idle).collect()
    }

    /// The frames of a stack that are in the user's own code, innermost first.
    pub fn users_frames<'a>(&self, stack: &[&'a Frame]) -> Vec<&'a Frame> {
        self.choose(stack).users_frames().collect()
    }

    /// The frame that handed the work to the runtime: a library's, or else the site's.
    pub fn launching_frame<'a>(&self, stack: &[&'a Frame]) -> Option<&'a Frame> {
        self.choose(stack).launching_frame()
    }

    fn choose<'a>(&self, stack: &[&'a Frame]) -> Choice<'a> {
        Choice::new(
            stack
                .iter()
                .map(|&frame| (frame, self.origin(frame, PathEvidence::of(frame))))
                .collect(),
        )
    }

    pub(crate) fn origin(&self, frame: &Frame, paths: PathEvidence) -> Origin {
        if matches_any(&self.skip, frame) {
            Origin::Plumbing
        } else if matches_any(&self.keep, frame) {
            Origin::User
        } else {
            Origin::given(frame, paths)
        }
    }
}

fn compile(patterns: &[String]) -> Result<Vec<glob::Pattern>, PatternError> {
    let compile_one = |pattern: &String| {
        glob::Pattern::new(pattern)
            .map_err(|error| PatternError { pattern: pattern.clone(), cause: error.msg })
    };
    patterns.iter().map(compile_one).collect()
}

fn matches_any(patterns: &[glob::Pattern], frame: &Frame) -> bool {
    patterns.iter().any(|pattern| matches(pattern, frame))
}

/// A pattern need not spell the outer namespaces or folders. One without a slash is held only
/// against a file's own name, or `wrap*` would match everything in a folder called `wrappers`.
fn matches(pattern: &glob::Pattern, frame: &Frame) -> bool {
    let text = pattern.as_str();
    let matches_path = |path: &str| {
        if text.contains('/') || text.starts_with('*') {
            endings(path, "/").any(|ending| pattern.matches(ending))
        } else {
            pattern.matches(base_name(path))
        }
    };
    let library = frame.module.as_deref().filter(|_| !frame.in_program);
    (frame.function.as_deref())
        .is_some_and(|name| endings(name, "::").any(|ending| pattern.matches(ending)))
        || frame.file.as_deref().is_some_and(matches_path)
        || library.is_some_and(|path| pattern.matches(base_name(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(function: &str, file: &str, line: u32) -> Frame {
        let (function, file) = (Some(function.into()), Some(file.into()));
        Frame { function, file, line: Some(line), ..Frame::default() }
    }

    fn function_of(skip: &[&str], keep: &[&str], label: &str, stack: &[Frame]) -> Option<String> {
        let owned = |list: &[&str]| list.iter().map(|&text| text.to_owned()).collect();
        let rules = Rules::new(&Patterns { skip: owned(skip), keep: owned(keep) }).unwrap();
        rules.site(label, &stack.iter().collect::<Vec<_>>()).function
    }

    fn stack() -> Vec<Frame> {
        vec![
            frame("parallel_for", "/home/kokkos/core/src/Kokkos_Parallel.hpp", 140),
            frame("blas::axpy", "/usr/include/blas.hpp", 9),
            Frame { wrapper: true, ..frame("par_for", "/app/loops.hpp", 22) },
            frame("util::launch", "/app/util/launch.cpp", 5),
            frame("step", "/app/main.cpp", 30),
        ]
    }

    #[test]
    fn the_site_is_the_innermost_frame_of_the_users() {
        assert_eq!(function_of(&[], &[], "k", &stack()).unwrap(), "util::launch");
    }

    #[test]
    fn skip_matches_functions_and_paths_with_or_without_their_start() {
        for pattern in ["launch", "util::*", "launch.cpp", "util/*", "/app/util/*", "*util*"] {
            assert_eq!(function_of(&[pattern], &[], "k", &stack()).unwrap(), "step", "{pattern}");
        }
        assert_eq!(function_of(&["ap*"], &[], "k", &stack()).unwrap(), "util::launch");
    }

    #[test]
    fn keep_overrides_the_built_in_lists_but_not_skip() {
        assert_eq!(function_of(&[], &["par_for"], "k", &stack()).unwrap(), "par_for");
        assert_eq!(
            function_of(&["loops.hpp"], &["/app/*"], "k", &stack()).unwrap(),
            "util::launch"
        );
    }

    #[test]
    fn an_installed_library_is_named_when_no_frame_is_the_users() {
        let stack = [stack()[0].clone(), stack()[1].clone()];
        assert_eq!(function_of(&[], &[], "k", &stack).unwrap(), "blas::axpy");
    }

    #[test]
    fn a_kept_function_with_no_debug_info_wins_over_a_scripts_line() {
        let module = Some("/env/site-packages/torch/lib/libtorch_cpu.so".into());
        let native =
            Frame { function: Some("at::native::relu".into()), module, ..Frame::default() };
        let stack = [native, frame("forward", "/app/train.py", 12)];
        assert_eq!(function_of(&[], &[], "k", &stack).unwrap(), "forward");
        assert_eq!(function_of(&[], &["at::native::*"], "k", &stack).unwrap(), "at::native::relu");
    }

    #[test]
    fn a_label_wins_over_the_stack_unless_it_is_skipped_or_names_a_lambda() {
        assert_eq!(function_of(&[], &[], "a.cpp::3::f", &stack()).unwrap(), "f");
        assert_eq!(function_of(&["a.cpp"], &[], "a.cpp::3::f", &stack()).unwrap(), "util::launch");
        assert_eq!(function_of(&[], &[], "main.cpp::30::operator()", &stack()).unwrap(), "step");
    }
}
