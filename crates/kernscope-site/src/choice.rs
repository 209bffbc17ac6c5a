//! Chooses the site among a stack's frames, once each has its origin.

use crate::frame::{Doubt, Frame};
use crate::known_code::is_generated;
use crate::origin::{Origin, has_runtimes_name};
use crate::paths::{base_name, folder_of, library_prefix};
use crate::site::Site;

/// A library that a program calls for one job is seldom this many frames deep in named functions.
const APPLICATION_DEPTH: usize = 3;

/// A stack, innermost frame first, and which of its frames is the site.
pub(crate) struct Choice<'a> {
    stack: Vec<(&'a Frame, Origin)>,
    /// The innermost frame of the user's.
    users: Option<usize>,
}

impl<'a> Choice<'a> {
    pub fn new(mut stack: Vec<(&'a Frame, Origin)>) -> Self {
        settle_bare_frames(&mut stack);
        adopt_the_applications_library(&mut stack);
        let users = stack.iter().position(|&(_, origin)| origin == Origin::User);
        Choice { stack, users }
    }

    /// `is_nameless` says that the kernel's name does not tell it from others.
    pub fn site(&self, is_nameless: bool) -> Site {
        let Some(at) = self.users else { return self.site_in_library() };
        let body = is_nameless.then(|| self.body(at)).flatten().map(Box::new);
        Site { via: self.via(at), body, ..Site::from(self.stack[at].0) }
    }

    /// A launch passes through a runtime, but a sample may end in one, as in `malloc`. That is then
    /// the library, and the site too if there is nothing else.
    pub fn sampled_site(&self) -> Site {
        let mut site = self.site_in_macros_function().unwrap_or_else(|| self.site(false));
        let inside = self.stack[..self.users.unwrap_or(self.stack.len())].iter().map(|it| it.0);
        let mut in_runtime = inside.filter(|frame| frame.is_in_runtime());
        match self.users.map(|at| self.stack[at].0) {
            Some(users) if site.via.is_none() && !users.is_script() => {
                site.via = in_runtime.next_back().and_then(|called| called.function.clone());
            }
            Some(_) if site.via.as_deref() == Some("<module>") => site.via = Some("import".into()),
            // A function further in says more, such as `cblas_dgemm`.
            Some(_)
                if site
                    .via
                    .as_deref()
                    .is_some_and(|via| via.contains(".so") || is_binding(via)) =>
            {
                let libraries = of_origin(&self.stack[..self.users.unwrap_or(0)], Origin::Library);
                let mut names = libraries.rev().filter_map(|frame| frame.function.clone());
                site.via = names.find(|name| !is_binding(name)).or(site.via);
            }
            None if site.is_unknown() => {
                let innermost = in_runtime.next().map(Site::from).unwrap_or_default();
                site = Site { doubt: Some(Doubt::NoCaller), ..innermost };
            }
            _ => {}
        }
        site
    }

    pub fn users_frames(&self) -> impl Iterator<Item = &'a Frame> {
        of_origin(&self.stack, Origin::User)
    }

    pub fn launching_frame(&self) -> Option<&'a Frame> {
        let inside = &self.stack[..self.users.unwrap_or(self.stack.len())];
        let mut libraries = of_origin(inside, Origin::Library);
        libraries.find(|frame| !frame.wrapper).or(self.users_frames().next())
    }

    /// A package's macro can make a function of the user's code and keep none of its lines, as
    /// KernelAbstractions does with a kernel of one statement. On another thread, only its name is left.
    fn site_in_macros_function(&self) -> Option<Site> {
        let is_made = |frame: &&Frame| {
            frame.is_script() && frame.line.is_none() && frame.file.as_deref() == Some("none")
        };
        let mut made = self.stack.iter().map(|it| it.0).filter(is_made);
        let function =
            made.find_map(|frame| frame.function.clone()).filter(|_| self.users.is_none());
        function.map(|name| Site {
            function: Some(name),
            doubt: Some(Doubt::NoCaller),
            ..Site::default()
        })
    }

    fn site_in_library(&self) -> Site {
        let frames = || of_origin(&self.stack, Origin::Library).filter(|frame| !frame.wrapper);
        let best = frames().find(|frame| frame.line.is_some()).or(frames().next());
        // A thread may begin in a lambda that was inlined into the wrapper that runs it.
        let mut wrappers = self.stack.iter().map(|it| it.0).filter(|frame| frame.wrapper);
        let is_own = |frame: &&Frame| {
            Origin::of(&Frame { wrapper: false, ..Frame::clone(frame) }) == Origin::User
        };
        let mut site = best.or_else(|| wrappers.find(is_own)).map(Site::from).unwrap_or_default();
        if site.doubt == Some(Doubt::NoDebugInfo) {
            site.doubt = Some(Doubt::NoCaller);
        }
        site
    }

    /// Where the construct stands, if that is in a library or in generated code.
    fn body(&self, site: usize) -> Option<Site> {
        let holds_it = |&&(frame, origin): &&(&Frame, Origin)| {
            !frame.is_script()
                && (origin == Origin::Library || frame.file.as_deref().is_some_and(is_generated))
        };
        let mut frames = self.stack[..site].iter().filter(holds_it).map(|&(frame, _)| frame);
        let pragma = frames.next()?;
        // A library's loop template says less than the function that uses it.
        let user = frames.find(|frame| !frame.wrapper && frame.function.is_some());
        Some(match user.filter(|_| pragma.wrapper) {
            Some(user) if user.line.is_some() => Site::from(user),
            Some(user) => Site { function: user.function.clone(), ..Site::from(pragma) },
            None => Site::from(pragma),
        })
    }

    /// The library function that the frame at `site` called.
    fn via(&self, site: usize) -> Option<String> {
        let inside = &self.stack[..site];
        // The compiler wrote that call, for a pragma or a launch, and what follows is its runtime.
        if inside.last().is_some_and(|&(called, _)| has_runtimes_name(called)) {
            return None;
        }
        // What a runtime calls is its own affair, unless it is a script's way into native code.
        let is_runtime =
            |it: &(&Frame, Origin)| it.0.is_in_runtime() && !self.stack[site].0.is_script();
        let outside_runtime = inside.rsplit(is_runtime).next()?;
        let libraries = || of_origin(outside_runtime, Origin::Library).rev();
        let entry = libraries().next()?;
        let mut scripts = libraries().take_while(|frame| frame.is_script());
        let entry = scripts.find(|frame| is_public(frame)).unwrap_or(entry);
        let module = entry.module.as_deref().filter(|_| !entry.in_program);
        entry.function.clone().or(module.map(|path| base_name(path).to_owned()))
    }
}

fn of_origin<'a>(
    stack: &[(&'a Frame, Origin)],
    wanted: Origin,
) -> impl DoubleEndedIterator<Item = &'a Frame> {
    stack.iter().filter(move |&&(_, origin)| origin == wanted).map(|&(frame, _)| frame)
}

/// Whether it only passes Python's calls on to an extension's functions.
fn is_binding(function: &str) -> bool {
    ["nanobind::", "pybind11::", "boost::python::"].iter().any(|it| function.starts_with(it))
}

/// Whether a package's function is one that its users call by name, and no decorator's.
fn is_public(frame: &Frame) -> bool {
    frame.function.as_deref().is_some_and(|name| {
        !name.starts_with(['_', '<'])
            && !["wrap", "decorat", "inner"].iter().any(|part| name.contains(part))
    })
}

/// Code with no source is a library's if a script calls it, or code with source in the same file.
fn settle_bare_frames(stack: &mut [(&Frame, Origin)]) {
    for at in 0..stack.len() {
        let (frame, origin) = stack[at];
        if origin == Origin::Bare {
            let is_linked_in = of_origin(&stack[at + 1..], Origin::User).any(|caller| {
                caller.is_script() || caller.file.is_some() && caller.module == frame.module
            });
            stack[at].1 = if is_linked_in { Origin::Library } else { Origin::User };
        }
    }
}

/// Some programs' `main` hands everything to their library: `bin/gmx` and `lib/libgromacs.so`.
/// With no debug info in the program, that library's functions say more than `main` does.
fn adopt_the_applications_library(stack: &mut [(&Frame, Origin)]) {
    let is_call_out =
        |pair: &&[(&Frame, Origin)]| pair[1].1 == Origin::User && pair[0].1 != Origin::Plumbing;
    let Some(&[(called, _), (main, _)]) = stack.windows(2).rfind(is_call_out) else { return };
    let program = main.module.as_deref().filter(|_| main.in_program && main.file.is_none());
    let (Some(program), Some(library)) = (program, called.module.as_deref()) else { return };
    let is_in_library = |&(frame, origin): &(&Frame, Origin)| {
        origin == Origin::Library && !frame.wrapper && frame.module.as_deref() == Some(library)
    };
    let named = stack.iter().filter(|it| is_in_library(it) && it.0.function.is_some());
    let is_installed_with_it = base_name(folder_of(program)) == "bin"
        && library_prefix(library).is_some_and(|prefix| {
            // `/lib` is `/usr/lib` on most systems, and the loader may name either.
            [prefix.to_owned(), format!("/usr{prefix}")]
                .contains(&folder_of(folder_of(program)).into())
        });
    if is_installed_with_it && named.count() >= APPLICATION_DEPTH {
        stack.iter_mut().filter(|it| is_in_library(it)).for_each(|it| it.1 = Origin::User);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rules;

    const PROGRAM: &str = "/opt/app/bin/app";

    fn bare(function: &str, module: &str) -> Frame {
        Frame {
            function: Some(function.into()),
            module: Some(module.into()),
            in_program: module == PROGRAM,
            doubt: Some(Doubt::NoDebugInfo),
            ..Frame::default()
        }
    }

    fn with_line(function: &str, file: &str) -> Frame {
        Frame { file: Some(file.into()), line: Some(7), doubt: None, ..bare(function, PROGRAM) }
    }

    fn script(function: &str, file: &str) -> Frame {
        Frame::of_script(function, file, 7, false)
    }

    /// `function` or `function via entry`.
    fn chosen(stack: &[Frame]) -> String {
        let site = Rules::default().site("k", &stack.iter().collect::<Vec<_>>());
        let names = [site.function, site.via];
        names.into_iter().flatten().collect::<Vec<_>>().join(" via ")
    }

    #[test]
    fn a_library_without_lines_belongs_to_its_caller_wherever_it_is() {
        for module in ["/home/me/libacme.so", "/usr/lib/libacme.so", PROGRAM] {
            let stack = [bare("tile", module), bare("gemm", module), with_line("step", "/a/s.c")];
            assert_eq!(chosen(&stack), "step via gemm", "{module}");
        }
        assert_eq!(
            chosen(&[bare("gemm", "/x/libacme.so"), bare("step", PROGRAM)]),
            "step via gemm"
        );
    }

    #[test]
    fn a_sample_is_via_the_function_behind_a_binding() {
        let native = |function| bare(function, "/env/site-packages/fast/core.so");
        let stack = [
            native("tile"),
            native("solve"),
            native("pybind11::cpp_function::dispatcher"),
            script("step", "/a/s.py"),
        ];
        let site = crate::FrameOrigins::new(&stack, &Rules::default()).site(&stack, &[0, 1, 2, 3]);
        assert_eq!(site.via.as_deref(), Some("solve"));
    }

    #[test]
    fn a_compilers_call_into_its_runtime_has_no_via() {
        let library = "/opt/nvhpc/lib/libaccdevice.so";
        let runtime = [bare("launch", library), bare("__pgi_uacc_launch", library)];
        for caller in [with_line("step", "/a/s.f90"), bare("step", PROGRAM)] {
            assert_eq!(chosen(&[&runtime[..], &[caller]].concat()), "step");
        }
        assert_eq!(chosen(&[bare("__nvomp_target", PROGRAM), bare("step", PROGRAM)]), "step");
    }

    #[test]
    fn a_reserved_name_in_the_users_own_source_is_theirs() {
        let main = || with_line("main", "/a/main.cu");
        assert_eq!(chosen(&[with_line("__helper", "/a/cuda/include/crt.h"), main()]), "main");
        assert_eq!(chosen(&[with_line("__helper", "/a/main.cu"), main()]), "__helper");
        assert_eq!(chosen(&[with_line("cudaMemcpyAll", "/a/main.cu"), main()]), "cudaMemcpyAll");
        assert_eq!(chosen(&[script("__call__", "/a/model.py")]), "__call__");
    }

    #[test]
    fn generated_files_and_decorators_are_passed_over() {
        let cached = "/scratch/x7/cx7vq2lhk5ahzgoq3d4ul6mnbrfyw2e5tjp3s4ic6kdwxa7z2bnm.py";
        let stack = [
            script("call", cached),
            script("fit", "/env/site-packages/learn/model.py"),
            script("wrapper", "/env/site-packages/learn/base.py"),
            script("train", "/0123456789abcdef0123456789abcdef/train.py"),
        ];
        assert_eq!(chosen(&stack), "train via fit");
    }

    #[test]
    fn constructs_in_generated_code_stay_apart() {
        let body = |hash: &str| {
            let file = format!("/cache/c{}.main.cpp", hash.repeat(26));
            let stack = [with_line("kernel", &file), script("train", "/a/train.py")];
            Rules::default().site("omp parallel", &stack.each_ref()).body_text().unwrap()
        };
        assert_eq!([body("a2"), body("b3")], ["kernel ca2a2a2a….cpp:7", "kernel cb3b3b3b….cpp:7"]);
    }

    #[test]
    fn a_program_that_only_starts_its_library_is_named_by_that_library() {
        let stack = |library| {
            let inside = ["forces", "integrate", "run"].map(|name| bare(name, library));
            [&[bare("fft", "/opt/app/lib/libfft.so")][..], &inside, &[bare("main", PROGRAM)]]
                .concat()
        };
        assert_eq!(chosen(&stack("/opt/app/lib/libapp.so")), "forces via fft");
        let mut with_callback = stack("/opt/app/lib/libapp.so");
        with_callback.insert(3, bare("command", PROGRAM));
        assert_eq!(chosen(&with_callback), "forces via fft");
        let mut from_a_function = stack("/opt/app/lib/libapp.so");
        from_a_function.insert(4, bare("step", PROGRAM));
        assert_eq!(chosen(&from_a_function), "step via run");
        assert_eq!(chosen(&stack("/opt/other/lib/libapp.so")), "main via run");
    }
}
