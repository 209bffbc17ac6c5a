//! Finds the code behind a row, and says whether it changed.

use std::collections::{BTreeSet, HashMap};

use kernscope_code::diff::Pair;
use kernscope_code::{Function, Language, Program, Selection};
use kernscope_profile::Profile;
use kernscope_site::base_name;
use kernscope_site::demangle::demangle;

use crate::compare::Measure;

/// Where one side's code is: in its profile, or in a binary that the user named.
pub struct Shelf<'a> {
    pub(super) profiles: Vec<&'a Profile>,
    given: Option<&'static Program>,
    selection: Selection,
    read: HashMap<String, Result<&'static Program, String>>,
}

/// Whether a kernel's code changed.
#[derive(Debug)]
pub enum CodeChange {
    /// It did not. The two builds are there if they could be read.
    Same(Option<Pair<'static>>),
    /// It did.
    Changed(Pair<'static>),
    /// Why that is not known.
    Unknown(String),
}

impl<'a> Shelf<'a> {
    /// `given` takes the place of the code in `profiles`.
    pub fn new(
        profiles: Vec<&'a Profile>,
        given: Option<&'static Program>,
        selection: Selection,
    ) -> Self {
        Shelf { profiles, given, selection, read: HashMap::new() }
    }

    /// Each build of the kernel that ran. The error is a phrase that says why there is none.
    pub fn functions(&mut self, kernel: &Measure) -> Result<Vec<Function<'static>>, String> {
        if let Some(program) = self.given {
            let found = named(program, kernel);
            return Some(found)
                .filter(|it| !it.is_empty())
                .ok_or("the binary has no kernel of this name".into());
        }
        let mut functions = Vec::new();
        for code in kernel.code.iter() {
            let program = self.program(&code.module)?;
            let found = program.functions().into_iter().filter(|it| it.symbol() == code.symbol);
            functions.extend(most_compiled(found.collect()));
        }
        let is_imported = self.profiles.iter().any(|profile| profile.source.is_some());
        Some(functions).filter(|it| !it.is_empty()).ok_or_else(|| {
            match (is_imported, kernel.code.is_empty()) {
                (true, _) => {
                    "this tool's files hold none; name the binaries with `--code BEFORE AFTER`"
                        .into()
                }
                (_, true) => "the profile keeps none of this kernel".into(),
                (_, false) => "the kept module does not list this kernel".into(),
            }
        })
    }

    /// Those of the modules that were read.
    pub fn warnings(&self) -> Vec<String> {
        let programs = self.read.values().flatten().chain(&self.given);
        let all: BTreeSet<&String> = programs.flat_map(|program| &program.warnings).collect();
        all.into_iter().cloned().collect()
    }

    fn program(&mut self, module: &str) -> Result<&'static Program, String> {
        let read = || {
            let kept = self.profiles.iter().find_map(|profile| profile.code.get(module));
            let program =
                Program::read(&kept.ok_or("the profile lacks its module")?.0, &self.selection);
            let program =
                program.map_err(|error| format!("the kept module cannot be read ({error})"))?;
            // A diff borrows from it until the command ends.
            Ok(&*Box::leak(Box::new(program)))
        };
        self.read.entry(module.to_owned()).or_insert_with(read).clone()
    }
}

/// A phrase, if the two sides ran with different C libraries.
fn other_c_library(shelves: &[Shelf; 2]) -> Option<String> {
    let [before, after] =
        shelves.each_ref().map(|shelf| shelf.profiles.first()?.environment.as_ref()?.fact("glibc"));
    let (before, after) = (before?, after?);
    (before != after).then(|| {
        format!("it calls the C library, which is glibc {before} before and {after} after")
    })
}

fn most_compiled(mut functions: Vec<Function>) -> Vec<Function> {
    let is_machine_code =
        |function: &Function| function.language().is_gpu_machine_code() && !function.is_raw();
    if functions.iter().any(is_machine_code) {
        functions.retain(is_machine_code);
    }
    functions
}

/// Whether a compiler made it of the body of an OpenMP construct.
pub fn is_outlined(function: Function) -> bool {
    ["._omp_fn.", "omp_outlined"].iter().any(|part| function.symbol().contains(part))
}

/// The functions of a binary that a row can only mean.
fn named(program: &'static Program, kernel: &Measure) -> Vec<Function<'static>> {
    let plain = |name: &str| name.strip_prefix("void ").unwrap_or(name).replace(' ', "");
    let name = plain(&demangle(&kernel.full_name));
    let is_outlined_here = |function: &Function| {
        is_outlined(*function)
            && function.locations().any(|place| {
                let file = kernel.site.file.as_deref().map(base_name);
                (file, kernel.site.line) == (Some(base_name(&place.file)), Some(place.line))
            })
    };
    let tests: [&dyn Fn(&Function) -> bool; 3] = [
        &|function| function.symbol() == kernel.full_name || plain(function.name()) == name,
        &|function| {
            plain(function.name()).strip_prefix(&name).is_some_and(|rest| rest.starts_with('('))
        },
        &is_outlined_here,
    ];
    let all = program.functions();
    let passing =
        tests.into_iter().map(|test| all.iter().copied().filter(test).collect::<Vec<_>>());
    let found = passing.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    let is_one_kernel = found.iter().all(|function| function.name() == found[0].name());
    if is_one_kernel { most_compiled(found) } else { Vec::new() }
}

impl CodeChange {
    pub(super) fn between(sides: [&Measure; 2], shelves: &mut [Shelf; 2]) -> Self {
        if sides.iter().any(|side| !side.others.is_empty()) {
            return CodeChange::Unknown(
                "the site launches several kernels under other names".into(),
            );
        }
        let is_kept = shelves.iter().all(|shelf| shelf.given.is_none());
        let is_partial =
            is_kept && sides.iter().flat_map(|side| side.code.iter()).any(|code| code.is_partial);
        let [old, new] = sides
            .map(|side| side.code.iter().map(|it| (&it.module, &it.symbol)).collect::<Vec<_>>());
        let has_same_bytes =
            is_kept && old == new && !old.is_empty() && old.iter().all(|it| !it.0.is_empty());
        let (old, new) = match (shelves[0].functions(sides[0]), shelves[1].functions(sides[1])) {
            (Ok(old), Ok(new)) => (old, new),
            _ if has_same_bytes && !is_partial => return CodeChange::Same(None),
            (Err(why), _) | (_, Err(why)) => return CodeChange::Unknown(why),
        };
        if old.iter().all(|old| new.iter().all(|new| old.language() != new.language())) {
            return CodeChange::Unknown(format!(
                "it is {} before and {} after",
                old[0].target(),
                new[0].target()
            ));
        }
        let is_same = |old: &Function<'static>, new: &Function<'static>| {
            old.target() == new.target() && !Pair::new(*old, *new).verdict.is_difference()
        };
        let lost = old.iter().find(|old| !new.iter().any(|new| is_same(old, new)));
        let gained = new.iter().find(|new| !old.iter().any(|old| is_same(old, new)));
        let like = |among: &[Function<'static>], model: &Function| {
            among.iter().copied().find(|it| it.target() == model.target()).unwrap_or(among[0])
        };
        let (before, after) = match (lost, gained) {
            (None, None) => {
                let pairs = old.iter().flat_map(|old| new.iter().map(|new| Pair::new(*old, *new)));
                let unseen = pairs.clone().find_map(|pair| pair.unseen()).map(ToString::to_string);
                let library = other_c_library(shelves).filter(|_| {
                    pairs
                        .clone()
                        .any(|it| it.latest().language() == Language::Host && it.calls_c_library())
                });
                let partial = is_partial.then(|| "not all that it calls and reads was kept".into());
                return match partial.or(unseen).or(library) {
                    Some(why) => CodeChange::Unknown(format!(
                        "`{}` reads the same, but {why}",
                        new[0].short_name()
                    )),
                    None => CodeChange::Same(Some(Pair::new(old[0], like(&new, &old[0])))),
                };
            }
            (Some(&lost), Some(&gained)) if lost.target() == gained.target() => (lost, gained),
            (_, Some(gained)) => (like(&old, gained), *gained),
            (Some(lost), None) => (*lost, like(&new, lost)),
        };
        CodeChange::Changed(Pair::new(before, after))
    }

    /// The two builds, where both were read.
    pub fn functions(&self) -> Option<[Function<'static>; 2]> {
        let (CodeChange::Same(Some(pair)) | CodeChange::Changed(pair)) = self else {
            return None;
        };
        Some([pair.before?, pair.after?])
    }

    /// `same`, `changed` or `unknown`.
    pub fn word(&self) -> &'static str {
        match self {
            CodeChange::Same(_) => "same",
            CodeChange::Changed(_) => "changed",
            CodeChange::Unknown(_) => "unknown",
        }
    }
}
