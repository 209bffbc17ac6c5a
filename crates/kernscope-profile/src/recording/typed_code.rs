//! Code that has no file: a notebook's cells, and the statements of a REPL.
//!
//! The Python package writes `PID.typed` beside its recording. That is a JSON object from the name
//! under which Python compiled the code to its `name` for people, such as `In[3]`, and its `text`.
//! If Python was not given the start of that text, `lines_before` says how many lines it missed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::{Profile, SourceMark};

const EXTENSION: &str = "typed";

#[derive(Deserialize, PartialEq)]
struct TypedCode {
    name: String,
    text: String,
    #[serde(default)]
    lines_before: u32,
}

/// Renames such frames, and keeps the text of the code that they are in.
pub(super) fn name_frames(folder: &Path, profile: &mut Profile) {
    let typed = read(folder);
    let mut names: HashMap<&str, String> = HashMap::new();
    for frame in &mut profile.frames {
        let Some(file) = &mut frame.file else { continue };
        let Some((compiled_as, Some(code))) = typed.get_key_value(file.as_str()) else { continue };
        let name = names.entry(compiled_as).or_insert_with(|| {
            // Each kernel of a run counts its cells from 1.
            let mut name = code.name.clone();
            while profile.sources.get(&name).is_some_and(|it| it.text.as_ref() != Some(&code.text))
            {
                name.push('\'');
            }
            let mark = SourceMark { text: Some(code.text.clone()), ..SourceMark::default() };
            profile.sources.insert(name.clone(), mark);
            name
        });
        file.clone_from(name);
        frame.line = frame.line.map(|line| line.saturating_add(code.lines_before));
    }
}

/// `None` for a name that processes have given to different code.
fn read(folder: &Path) -> BTreeMap<String, Option<TypedCode>> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_list =
        |path: &PathBuf| path.extension().is_some_and(|it| it == EXTENSION) && path.is_file();
    let lists = paths.filter(is_list).filter_map(|path| {
        serde_json::from_slice::<BTreeMap<String, TypedCode>>(&fs::read(path).ok()?).ok()
    });
    let mut all = BTreeMap::<String, Option<TypedCode>>::new();
    for (compiled_as, code) in lists.flatten() {
        let agrees = all.get(&compiled_as).is_none_or(|known| known.as_ref() == Some(&code));
        all.insert(compiled_as, agrees.then_some(code));
    }
    all
}
