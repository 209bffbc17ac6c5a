//! Takes the secrets out of a profile, which is likely to be passed on.
//!
//! `run` does so before it saves. Whatever is opened gets the same, since an older kernscope or
//! another tool may have written it.

use std::collections::HashMap;

use kernscope_env::secrets;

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
        let mut shown: HashMap<String, String> = HashMap::new();
        let codes = self.nodes.iter_mut().flat_map(|node| &mut node.code);
        for flags in codes.filter_map(|code| code.built_with.as_mut()) {
            *flags = shown.entry(flags.clone()).or_insert_with(|| secrets::in_text(flags)).clone();
        }
        self.repeats.iter_mut().for_each(Profile::hide_secrets);
    }
}
