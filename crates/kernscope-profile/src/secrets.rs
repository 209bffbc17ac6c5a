//! Takes the secrets out of a profile, which is likely to be passed on.
//!
//! `run` does so before it saves. Whatever is opened gets the same, since an older kernscope or
//! another tool may have written it.

use kernscope_env::secrets;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::model::Profile;

impl Profile {
    /// Writes `HIDDEN` for each secret in its command, metadata, tags, cells and build options.
    pub fn hide_secrets(&mut self) {
        self.command = secrets::in_arguments(&self.command);
        for (name, value) in self.metadata.iter_mut().chain(&mut self.origin.tags) {
            *value = secrets::in_setting(name, value);
        }
        for text in self.sources.values_mut().filter_map(|mark| mark.text.as_mut()) {
            let lines: Vec<&str> = text.lines().collect();
            *text = Vec::from_iter(secrets::in_source(&lines)).join("\n");
        }
        // Thousands of kernels share a few compilers' lines.
        let mut shown: FxHashMap<String, String> = FxHashMap::default();
        for node in &mut self.nodes {
            for flags in node.code.iter().filter_map(|code| code.built_with.as_ref()) {
                if !shown.contains_key(flags) {
                    shown.insert(flags.clone(), secrets::in_text(flags));
                }
            }
            let to_show = |code: &Code| code.built_with.as_ref().map(|flags| &shown[flags]);
            if node.code.iter().any(|code| to_show(code) != code.built_with.as_ref()) {
                let hide = |code| Code { built_with: to_show(code).cloned(), ..code.clone() };
                node.code = node.code.iter().map(hide).collect();
            }
        }
        self.repeats.iter_mut().for_each(Profile::hide_secrets);
    }
}
