//! A view as typed columns, which CSV and Parquet both write.

use std::borrow::Cow;

use kernscope_profile::named::{Branch, Named, Row};
use kernscope_profile::{Kind, Launch, Trace};
use kernscope_site::Site;

use super::parents::Parents;

/// A table. What the profile does not say is `None`.
pub struct Sheet<'a> {
    pub(super) columns: Vec<(&'static str, Values<'a>)>,
    pub(super) rows: usize,
}

pub(super) enum Values<'a> {
    Texts(Vec<Option<Cow<'a, str>>>),
    Integers(Vec<Option<u64>>),
    Reals(Vec<Option<f64>>),
    Flags(Vec<bool>),
}

/// Makes the columns of a list of items.
pub struct Columns<'a, 'b, Item> {
    items: &'b [Item],
    columns: Vec<(&'static str, Values<'a>)>,
}

impl<'a, 'b, Item> Columns<'a, 'b, Item> {
    /// Begins with no columns.
    pub fn new(items: &'b [Item]) -> Self {
        Columns { items, columns: Vec::new() }
    }

    /// Begins with the columns that say what each item is, given its node and site.
    pub fn of(
        named: &'a Named,
        items: &'b [Item],
        subject: impl Fn(&Item) -> (usize, Option<&'a Site>),
    ) -> Self {
        let identity = |item: &Item| &named.profile.nodes[subject(item).0].identity;
        Columns::new(items)
            .text("kind", |item| Some(identity(item).kind.name()))
            .text("name", |item| Some(named.short_name(subject(item).0)))
            .text("full_name", |item| Some(&identity(item).name))
            .site(|item| subject(item).1)
    }

    /// Adds the columns of a site.
    pub fn site(self, site: impl Fn(&Item) -> Option<&'a Site>) -> Self {
        self.text("file", |item| site(item)?.file.as_deref())
            .integer("line", |item| site(item)?.line.map(u64::from))
            .text("function", |item| site(item)?.function.as_deref())
            .flag("approximate", |item| site(item).is_none_or(Site::is_approximate))
            .text("via", |item| site(item)?.via.as_deref())
    }

    /// Adds a column of truth values.
    pub fn flag(mut self, name: &'static str, value: impl Fn(&Item) -> bool) -> Self {
        self.columns.push((name, Values::Flags(self.items.iter().map(value).collect())));
        self
    }

    /// Adds a column of texts.
    pub fn text(mut self, name: &'static str, value: impl Fn(&Item) -> Option<&'a str>) -> Self {
        let texts = self.items.iter().map(|item| value(item).map(Cow::Borrowed));
        self.columns.push((name, Values::Texts(texts.collect())));
        self
    }

    /// Adds a column of whole numbers.
    pub fn integer(mut self, name: &'static str, value: impl Fn(&Item) -> Option<u64>) -> Self {
        self.columns.push((name, Values::Integers(self.items.iter().map(value).collect())));
        self
    }

    /// Adds a column of numbers that need not be whole.
    pub fn real(mut self, name: &'static str, value: impl Fn(&Item) -> Option<f64>) -> Self {
        self.columns.push((name, Values::Reals(self.items.iter().map(value).collect())));
        self
    }

    /// The table.
    pub fn finish(self) -> Sheet<'a> {
        Sheet { rows: self.items.len(), columns: self.columns }
    }
}

impl<'a> Sheet<'a> {
    /// Adds a column with one value in every row, unless it has a column of that name.
    pub fn with_constant(mut self, name: &'static str, value: Option<u64>) -> Self {
        if self.columns.iter().all(|&(known, _)| known != name) {
            self.columns.push((name, Values::Integers(vec![value; self.rows])));
        }
        self
    }

    /// A copy that outlives its profile.
    pub fn into_owned(self) -> Sheet<'static> {
        let owned = |text: Option<Cow<str>>| text.map(|text| text.into_owned().into());
        let column = |(name, values)| match values {
            Values::Texts(texts) => (name, Values::Texts(texts.into_iter().map(owned).collect())),
            Values::Integers(numbers) => (name, Values::Integers(numbers)),
            Values::Reals(numbers) => (name, Values::Reals(numbers)),
            Values::Flags(flags) => (name, Values::Flags(flags)),
        };
        Sheet { rows: self.rows, columns: self.columns.into_iter().map(column).collect() }
    }

    /// A row for each site and kernel, or each site and call of another kind, largest first.
    pub fn rows(named: &'a Named, kind: Kind) -> Self {
        let whole = |ns: f64| ns.round() as u64;
        let rows = named.rows(&[kind]);
        let columns = Columns::of(named, &rows, |row: &Row| (row.node, Some(row.site)))
            .text("clock", |row| Some(row.clock.name()))
            .integer("calls", |row| row.measured.calls)
            .integer("total_ns", Row::total_ns)
            .integer("mean_ns", |row| row.per_call().mean_ns().map(whole))
            .integer("sd_ns", |row| row.per_call().sd_ns().map(whole))
            .integer("min_ns", |row| row.per_call().min_ns)
            .integer("max_ns", |row| row.per_call().max_ns);
        match kind {
            Kind::Copy => columns.integer("bytes", |row| row.measured.bytes).finish(),
            _ => columns.finish(),
        }
    }

    /// A row for each branch of the tree, parents first, linked by `id` and `parent_id`.
    pub fn tree(named: &'a Named) -> Self {
        let roots = named.tree();
        let mut pending: Vec<(Option<u64>, &Branch)> =
            roots.iter().rev().map(|root| (None, root)).collect();
        let mut rows = Vec::new();
        while let Some((parent, branch)) = pending.pop() {
            let id = rows.len() as u64;
            rows.push((id, parent, branch));
            pending.extend(branch.children.iter().rev().map(|child| (Some(id), child)));
        }
        Columns::of(named, &rows, |(.., branch)| (branch.node, branch.site))
            .integer("id", |&(id, ..)| Some(id))
            .integer("parent_id", |&(_, parent, _)| parent)
            .integer("calls", |(.., branch)| branch.calls)
            .integer("total_ns", |(.., branch)| branch.total_ns)
            .integer("self_ns", |(.., branch)| branch.self_ns)
            .integer("device_ns", |(.., branch)| branch.device_ns)
            .finish()
    }

    /// A row for each launch, in one sheet or more, so that a long trace is never held whole.
    pub fn trace(named: &'a Named, trace: &Trace) -> impl Iterator<Item = Self> + use<'a> {
        const PART_ROWS: usize = 1 << 17;
        let (mut launches, mut parents) = (trace.iter(), Parents::default());
        let part = move |first: usize| {
            let launches = Vec::from_iter(launches.by_ref().take(PART_ROWS));
            let mut sheet = Sheet::launches(named, &launches);
            let ids = (first as u64..).take(launches.len()).map(Some).collect();
            let parent_ids = parents.of(named.profile, &launches, first as u64);
            sheet.columns.push(("id", Values::Integers(ids)));
            sheet.columns.push(("parent_id", Values::Integers(parent_ids)));
            sheet
        };
        (0..trace.len().max(1)).step_by(PART_ROWS).map(part)
    }

    fn launches(named: &'a Named, launches: &[Launch]) -> Self {
        let subject =
            |launch: &Launch| (launch.node as usize, Some(named.site(launch.node as usize)));
        let numbers = named.profile.rank_numbers();
        let mut columns = Columns::of(named, launches, subject)
            .integer("process", |launch| launch.process.map(u64::from))
            .integer("thread", |launch| launch.thread)
            .integer("host_start_ns", |launch| Some(launch.host?.start_ns))
            .integer("host_ns", |launch| Some(launch.host?.ns))
            .integer("device", |launch| launch.device_id.map(u64::from))
            .integer("queue", |launch| launch.queue.map(u64::from))
            .integer("device_start_ns", |launch| Some(launch.device?.start_ns))
            .integer("device_ns", |launch| Some(launch.device?.ns))
            .integer("bytes", |launch| launch.bytes);
        let known = |size: u64| (size > 0).then_some(size);
        for (axis, name) in ["grid_x", "grid_y", "grid_z"].into_iter().enumerate() {
            columns = columns.integer(name, |launch| known(launch.grid[axis]));
        }
        for (axis, name) in ["block_x", "block_y", "block_z"].into_iter().enumerate() {
            columns = columns.integer(name, |launch| known(launch.block[axis].into()));
        }
        if !numbers.is_empty() {
            columns = columns.integer("rank", |launch| Some(numbers[launch.rank? as usize].into()));
        }
        let parent = |launch: &Launch| named.profile.nodes[launch.node as usize].identity.parent;
        columns.text("parent", |launch| Some(named.short_name(parent(launch)? as usize))).finish()
    }
}
