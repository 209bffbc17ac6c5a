//! Tables of text: CSV with any separator, and the ones that tools draw on a terminal.
//!
//! A [`Dialect`] claims a table by its header and reads its rows into a [`TableRun`].

mod header;
mod layout;
mod row;
mod run;
mod scan;
pub mod summary;
mod sums;
mod wrapped;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use kernscope_profile::{Lack, Profile};

use super::text::number::{Decimal, DecimalMark, split_unit};
use super::text::{TextLine, after};
use super::{Cause, OpenError, Options};
pub use header::{ColumnIndex, TableHeader};
pub use layout::CROP_MARK;
use layout::TableLayout;
pub use row::TableRow;
pub use run::TableRun;

/// One tool's sort of table.
pub struct Dialect {
    pub source: &'static str,
    pub matches: fn(&TableHeader) -> bool,
    pub read: fn(&TextTable, &mut TableRun) -> Result<(), Cause>,
    /// Whether it has a row for each launch, and so is preferred to a summary.
    pub is_trace: bool,
    /// Whether the tool leaves out the last cells of some rows.
    pub has_short_rows: bool,
    /// Whether a long name goes on in the lines below its row.
    pub has_wrapped_names: bool,
}

impl Dialect {
    pub const fn summary(
        source: &'static str,
        matches: fn(&TableHeader) -> bool,
        read: fn(&TextTable, &mut TableRun) -> Result<(), Cause>,
    ) -> Self {
        Dialect {
            source,
            matches,
            read,
            is_trace: false,
            has_short_rows: false,
            has_wrapped_names: false,
        }
    }

    pub const fn trace(
        source: &'static str,
        matches: fn(&TableHeader) -> bool,
        read: fn(&TextTable, &mut TableRun) -> Result<(), Cause>,
    ) -> Self {
        Dialect { is_trace: true, ..Dialect::summary(source, matches, read) }
    }
}

struct TableRecord<'a> {
    number: u64,
    text: Cow<'a, str>,
    /// Whether the text stops in its last cell, with nothing to show that the cell is whole.
    may_be_cut: bool,
    /// The whole name, if it is wrapped.
    name: Option<wrapped::WrappedName>,
}

pub struct TextTable<'a> {
    pub path: &'a Path,
    /// The lines before its header.
    pub above: &'a [TextLine<'a>],
    /// The line with which the tool announced it, or nothing.
    pub title: &'a str,
    pub header: TableHeader,
    dialect: &'static Dialect,
    layout: TableLayout,
    records: Vec<TableRecord<'a>>,
    mark: OnceCell<Option<DecimalMark>>,
    /// The line of a last row that is not whole.
    cut_at: Option<u64>,
    /// Whether the text has the line that ends it.
    pub has_end: bool,
    may_have_sums: bool,
    /// The line of a row that was taken for a sum, though it repeats the only other row.
    doubtful_sum: Option<u64>,
}

impl<'a> TextTable<'a> {
    pub fn rows(&self) -> impl Iterator<Item = TableRow<'_>> {
        self.records.iter().map(|record| {
            let mut cells = self.layout.split(&record.text, self.header.keys.len());
            if let Some(name) = &record.name {
                cells[name.column] = name.text.as_str().into();
            }
            TableRow { table: self, cells, line: record.number }
        })
    }

    /// The column with the first of `keys` that there is.
    pub fn column(&self, keys: &[&str]) -> Option<ColumnIndex> {
        self.header.find(keys)
    }

    /// The columns of a launch's size: three with `x`, `y` and `z` after `stem`, or one of `whole`.
    pub fn size_columns(&self, stem: &str, whole: &[&str]) -> [Option<ColumnIndex>; 3] {
        let [x, y, z] = ['x', 'y', 'z'].map(|axis| self.column(&[&format!("{stem}{axis}")]));
        [x.or(self.column(whole)), y, z]
    }

    /// What follows the nearest of `markers` above the table, with the marker's index.
    pub fn said_above(&self, markers: &[&str]) -> Option<(usize, &'a str)> {
        // A tool's own lines are close, and a text may hold thousands of tables.
        self.above.iter().rev().take(2000).find_map(|line| {
            markers.iter().enumerate().find_map(|(at, it)| Some((at, after(line.text, it)?.trim())))
        })
    }

    /// Whether the file's name has `word`, in lower case, in it.
    pub fn file_is_named(&self, word: &str) -> bool {
        self.path.file_name().is_some_and(|name| after(&name.to_string_lossy(), word).is_some())
    }

    /// The decimal mark, if the numbers that can have only one all have the same.
    fn mark(&self) -> Option<DecimalMark> {
        *self.mark.get_or_init(|| {
            // A compute capability keeps its point in any locale.
            let version = self.column(&["cc"]);
            let mut marks = Vec::new();
            for row in self.rows().take(2000) {
                let cells = row.cells.iter().enumerate().filter(|(at, _)| Some(*at) != version);
                marks.extend(cells.filter_map(|(_, cell)| Decimal::evidence(split_unit(cell).0)));
            }
            marks.first().copied().filter(|first| marks.iter().all(|mark| mark == first))
        })
    }

    /// Whether it is drawn for a terminal, as opposed to saved.
    pub fn is_drawn(&self) -> bool {
        !matches!(self.layout, TableLayout::Delimited(_))
    }

    /// Whether it is laid out as its tool wrote it, and so has had no spreadsheet's locale.
    fn is_as_written(&self) -> bool {
        !matches!(self.layout, TableLayout::Delimited(';' | '\t' | '|'))
    }

    /// Tables of one family list different launches; those of two may list the same.
    fn family(&self) -> String {
        let report = self.title.rsplit_once("/reports/").map_or(self.title, |(_, script)| script);
        let words = report.split(" took ").next().and_then(|it| it.split(" was ").next());
        let words: String = words.unwrap_or(report).chars().filter(|c| c.is_alphabetic()).collect();
        format!("{} {} {words}", self.path.display(), self.header.keys.join(" "))
    }
}

/// The profile of the tables in texts that one run left, each given with its path.
pub fn read(
    texts: &[(&Path, Vec<TextLine>)],
    dialects: &'static [Dialect],
    options: Options,
) -> Result<Profile, OpenError> {
    let mut tables = Vec::new();
    for (path, lines) in texts {
        // A table that comes again in one text is the next rank's.
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let found = scan::tables(path, lines, dialects);
        for table in found.map_err(|cause| OpenError::at(path, cause))? {
            let count = repeats.entry(table.family()).or_default();
            tables.push((*count, table));
            *count += 1;
        }
    }
    tables.sort_by_key(|(_, table)| !table.dialect.is_trace);
    let mut runs: Vec<TableRun> = Vec::new();
    let mut refusal = OpenError::at(texts.first().map_or(Path::new(""), |it| it.0), Cause::Foreign);
    for (rank, table) in tables {
        runs.resize_with(runs.len().max(rank + 1), TableRun::default);
        match add(&table, &mut runs[rank]).map_err(|cause| OpenError::at(table.path, cause)) {
            Err(error) if error.cause.is_no_profile() => refusal = error,
            other => other?,
        }
    }
    runs.retain(|run| run.notes.profile.source.is_some());
    if runs.is_empty() {
        let near_miss = || {
            texts
                .iter()
                .find_map(|(path, lines)| Some(OpenError::at(path, scan::near_miss(lines)?)))
        };
        let refusal =
            matches!(refusal.cause, Cause::Foreign).then(near_miss).flatten().unwrap_or(refusal);
        return Err(refusal);
    }
    run::sum(runs, options).map_err(|cause| OpenError::at(&refusal.path, cause))
}

fn add(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let source = table.dialect.source;
    match (table.records.is_empty(), table.cut_at) {
        (true, Some(line)) => {
            return Err(Cause::Truncated(format!("line {line}, in its first row")));
        }
        (true, None) => {
            return Err(Cause::Unusable(format!("it has a header of {source} and no rows")));
        }
        (false, Some(line)) => run.notes.profile.leave_out(
            Lack::Rows,
            format!(
                "{} is truncated at line {line}; that row and any after it are missing.",
                table.path.display()
            ),
        ),
        (false, None) => {}
    }
    let path = table.path.display();
    if let Some(TableRecord { number, .. }) = table.records.last().filter(|last| last.may_be_cut) {
        run.notes.profile.leave_out(
            Lack::Rows,
            format!(
                "{path} stops in line {number} with no line end, so the last cell there may be cut \
             short. If the row is whole, end it with a line break."
            ),
        );
    }
    if let Some(line) = table.doubtful_sum {
        run.notes.warn(format!(
            "Line {line} of {path} was taken for a row of sums and left out; if it is a kernel, \
             give it another name."
        ));
    }
    run.family = table.family();
    (table.dialect.read)(table, run)?;
    if run.preferred.take().is_some_and(|family| !family.starts_with(&format!("{path} "))) {
        run.notes.warn(format!(
            "The kernels in {path} are left out, as another file of the same run lists them."
        ));
    }
    run.notes.profile.source.get_or_insert_with(|| source.into());
    Ok(())
}
