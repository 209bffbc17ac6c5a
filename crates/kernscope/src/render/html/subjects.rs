//! What a page's rows, frames and slices are of: a name and a site, each stored once.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use kernscope_analysis::views::IdleRow;
use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::Named;
use kernscope_site::{Site, short_paths};
use serde::Serialize;

use super::sources::{Quotation, Quoting};
use crate::render::report::devices::cause_name;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct SubjectKey<'a> {
    name: Cow<'a, str>,
    /// `None` if that is its name.
    full_name: Option<&'a str>,
    kind: &'static str,
    /// For idle time, what it is put down to.
    cause: Option<IdleCause>,
    site: Site,
    /// Whether its line is that of an earlier version of the file.
    is_former: bool,
}

/// Numbers the subjects of one page.
#[derive(Default)]
pub struct Subjects<'a> {
    indices: HashMap<SubjectKey<'a>, u32>,
    list: Vec<(SubjectKey<'a>, Vec<&'a str>)>,
}

#[derive(Serialize)]
struct PageSubject<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_name: Option<&'a str>,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<IdleCause>,
    /// Its runtime, and that one's word for it.
    tags: &'a [&'a str],
    /// An index of the files.
    file: Option<usize>,
    line: Option<u32>,
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    /// Where there is no line, those that it may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<String>,
    is_approximate: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_former: bool,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    name: &'a str,
    #[serde(flatten)]
    quotation: Quotation,
}

/// The subjects and their files, as a page holds them.
#[derive(Serialize)]
pub struct Catalogue<'a> {
    subjects: Vec<PageSubject<'a>>,
    files: Vec<File<'a>>,
}

const FUNCTION: &str = "function";

impl<'a> Subjects<'a> {
    /// The subject of a node.
    pub fn node(&mut self, named: &'a Named, node: usize) -> u32 {
        self.node_at(named, node, Some(named.site(node)))
    }

    /// The same, for a row that may stand for several sites.
    pub fn node_at(&mut self, named: &'a Named, node: usize, site: Option<&Site>) -> u32 {
        self.add_node(named, node, site, false)
    }

    /// The same, for a site from before a change. Today's source is not quoted for it.
    pub fn former(&mut self, named: &'a Named, node: usize, site: &Site) -> u32 {
        self.add_node(named, node, Some(site), true)
    }

    fn add_node(
        &mut self,
        named: &'a Named,
        node: usize,
        site: Option<&Site>,
        is_former: bool,
    ) -> u32 {
        let identity = &named.profile.nodes[node].identity;
        let (runtime, operation) = (identity.runtime.as_deref(), identity.operation.as_deref());
        let is_its_site = |label: Site| site.is_some_and(|site| site.line == label.line);
        // A label that only repeats the site gives way to the sort of launch.
        let name = match operation {
            Some(operation) if Site::from_label(&identity.name).is_some_and(is_its_site) => {
                operation
            }
            _ => named.short_name(node),
        };
        let site = site.cloned().unwrap_or_default();
        let key = SubjectKey {
            name: name.into(),
            full_name: Some(&identity.name),
            kind: identity.kind.name(),
            cause: None,
            site,
            is_former,
        };
        let tags = runtime.into_iter().chain(operation);
        self.add(key, tags.filter(|tag| !tag.is_empty() && *tag != name).collect())
    }

    /// What a subject is called.
    pub fn name(&self, subject: u32) -> &str {
        &self.list[subject as usize].0.name
    }

    /// Another subject like this one, for a sum of which it is the largest part.
    pub fn renamed(&mut self, subject: u32, name: String) -> u32 {
        let (key, tags) = self.list[subject as usize].clone();
        self.add(SubjectKey { name: name.into(), ..key }, tags)
    }

    /// The subject of one of the user's functions.
    pub fn function(&mut self, name: &'a str, file: Option<&str>, line: Option<u32>) -> u32 {
        let site = Site { file: file.map(String::from), line, ..Site::default() };
        self.other(FUNCTION, name, &site)
    }

    /// The subject of something that is no node, such as a sampled line.
    pub fn other(&mut self, kind: &'static str, name: impl Into<Cow<'a, str>>, site: &Site) -> u32 {
        let key = SubjectKey { name: name.into(), kind, site: site.clone(), ..Default::default() };
        self.add(key, Vec::new())
    }

    /// The same, for a site of the side before.
    pub fn former_other(&mut self, kind: &'static str, name: String, site: &Site) -> u32 {
        let (name, site) = (name.into(), site.clone());
        self.add(SubjectKey { name, kind, site, is_former: true, ..Default::default() }, Vec::new())
    }

    /// The subject of what a device waited for.
    pub fn idle(&mut self, row: &IdleRow) -> u32 {
        let cause = cause_name(row.cause);
        let name = if row.name.is_empty() { cause } else { &row.name };
        let key = SubjectKey {
            name: name.to_owned().into(),
            kind: "idle",
            cause: Some(row.cause),
            site: row.site.clone(),
            ..Default::default()
        };
        self.add(key, vec![cause])
    }

    fn add(&mut self, key: SubjectKey<'a>, tags: Vec<&'a str>) -> u32 {
        *self.indices.entry(key).or_insert_with_key(|key| {
            self.list.push((key.clone(), tags));
            self.list.len() as u32 - 1
        })
    }

    /// All subjects so far, with the source around their sites.
    pub fn catalogue(&self, sources: Quoting) -> Catalogue<'_> {
        let mut by_file: BTreeMap<&str, Vec<&Site>> = BTreeMap::new();
        for (SubjectKey { site, is_former, .. }, _) in &self.list {
            if let Some(file) = &site.file {
                by_file.entry(file).or_default().extend((!is_former).then_some(site));
            }
        }
        let short = short_paths(by_file.keys().copied());
        let files: Vec<File> = (by_file.iter())
            .map(|(&path, sites)| File {
                path,
                name: short[path],
                quotation: sources.quote(path, sites),
            })
            .collect();
        let index = |path: &str| files.binary_search_by_key(&path, |file| file.path).ok();
        let subjects = self.list.iter().map(
            |(SubjectKey { name, full_name, kind, cause, site, is_former }, tags)| PageSubject {
                name,
                full_name: full_name.filter(|full| full != name),
                kind,
                cause: *cause,
                tags,
                file: site.file.as_deref().and_then(index),
                line: site.line,
                function: site.function.as_deref(),
                address: site.address(),
                via: site.via.as_deref(),
                body: site.body_text(),
                candidates: site.lines().filter(|_| site.line.is_none()),
                is_former: *is_former,
                is_approximate: site.is_approximate() && !site.is_unknown() && *kind != FUNCTION,
            },
        );
        Catalogue { subjects: subjects.collect(), files }
    }
}

impl Catalogue<'_> {
    /// How many files the page quotes.
    pub fn quoted_files(&self) -> usize {
        self.files.iter().filter(|file| file.quotation.excerpt.is_some()).count()
    }
}
