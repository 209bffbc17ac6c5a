//! A profile with a site and a short name for each node, as rows and as a tree.

mod rows;
mod samples;
mod sites;
mod tree;

use std::collections::HashMap;
use std::sync::OnceLock;

use kernscope_site::short::short_names;
use kernscope_site::{Frame, FrameOrigins, Rules, Site};
use rustc_hash::FxHashSet;

use crate::model::Profile;
pub use rows::{Clock, Row};
pub use samples::NamedSample;
use samples::SampleNames;
pub use tree::Branch;

/// A profile with a site and a short name for each node.
pub struct Named<'a> {
    /// The profile.
    pub profile: &'a Profile,
    sites: Vec<Site>,
    short_names: HashMap<&'a str, String>,
    rules: Rules,
    origins: FrameOrigins,
    /// Made when they are first asked for.
    sample_names: OnceLock<SampleNames>,
}

impl<'a> Named<'a> {
    /// Applies the naming rule to every node.
    pub fn new(profile: &'a Profile, rules: &Rules) -> Self {
        let origins = FrameOrigins::new(&profile.frames, rules);
        let (sites, short_names) = (sites::sites(profile, &origins, rules), shorten(profile));
        Named {
            profile,
            sites,
            short_names,
            rules: rules.clone(),
            origins,
            sample_names: OnceLock::new(),
        }
    }

    /// The site of the node at `index`.
    pub fn site(&self, index: usize) -> &Site {
        &self.sites[index]
    }

    /// The name of the node at `index`: a label as it is, a symbol as short as is unique.
    pub fn short_name(&self, index: usize) -> &str {
        let identity = &self.profile.nodes[index].identity;
        let short =
            identity.is_symbol.then(|| self.short_names.get(identity.name.as_str())).flatten();
        short.unwrap_or(&identity.name)
    }

    /// The site of a stack that is no node's.
    pub fn site_of_stack(&self, stack: Option<u32>) -> Site {
        let site =
            self.origins.launch_site(&self.profile.frames, self.levels(stack), "", &self.rules);
        Site { body: None, ..site }
    }

    /// The frames of such a stack that are in the user's own code, innermost first.
    pub fn users_frames_of_stack(&self, stack: Option<u32>) -> Vec<&'a Frame> {
        self.origins.users_frames(&self.profile.frames, self.levels(stack))
    }

    fn levels(&self, stack: Option<u32>) -> &[u32] {
        stack.map_or(&[], |at| &self.profile.stacks[at as usize])
    }

    /// Every node's site.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }
}

fn shorten(profile: &Profile) -> HashMap<&str, String> {
    let names_of = |is_symbol: bool| {
        let identities = profile.nodes.iter().map(|node| &node.identity);
        identities.filter(move |it| it.is_symbol == is_symbol).map(|it| it.name.as_str())
    };
    let labels: FxHashSet<&str> = names_of(false).collect();
    let symbols: Vec<&str> = names_of(true).collect();
    let parts: Vec<&str> = symbols.iter().flat_map(|symbol| functor_and_tag(symbol)).collect();
    let short: HashMap<&str, String> = parts.iter().copied().zip(short_names(&parts)).collect();
    let join = |symbol| {
        functor_and_tag(symbol).map(|part| short[part].as_str()).collect::<Vec<_>>().join("/")
    };
    let pairs = symbols.iter().map(|&symbol| (symbol, join(symbol)));
    pairs.filter(|(_, short)| !labels.contains(short.as_str())).collect()
}

/// Kokkos calls a tagged kernel `Functor/Tag`, and both matter.
fn functor_and_tag(symbol: &str) -> impl Iterator<Item = &str> {
    // The other slashes are in a lambda's path or an operator, with a parenthesis after them.
    let pair = symbol
        .rsplit_once('/')
        .filter(|(_, tag)| !tag.replace("(anonymous namespace)", "").contains(')'));
    let (functor, tag) = pair.map_or((symbol, None), |(functor, tag)| (functor, Some(tag)));
    [functor].into_iter().chain(tag)
}
