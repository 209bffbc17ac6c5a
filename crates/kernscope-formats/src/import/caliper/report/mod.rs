//! The tree that Caliper's `runtime-report` prints, two spaces to a level.
//!
//! A column begins where its title does, and a cell may be empty. One process prints exclusive and
//! inclusive times. A job prints the least, the most and the mean over its ranks, which are exclusive
//! unless `calc.inclusive` was on; only the figures tell.

mod times;

use kernscope_profile::{MAX_DEPTH, Profile, merge};

use crate::reading::Cause;
use crate::reading::text::number::{Decimal, WrittenUnit};
use crate::reading::text::{TextLine, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TimeColumn {
    Exclusive,
    Inclusive,
    Least,
    Most,
    Mean,
    Percent,
    Calls,
    Other,
}

/// A title comes before any that it begins with.
const TITLES: [(&str, TimeColumn); 18] = [
    ("time (e)", TimeColumn::Exclusive),
    ("exclusive time", TimeColumn::Exclusive),
    ("time (i)", TimeColumn::Inclusive),
    ("inclusive time", TimeColumn::Inclusive),
    ("host time", TimeColumn::Inclusive),
    ("avg host time", TimeColumn::Inclusive),
    ("max host time", TimeColumn::Other),
    ("min time/rank", TimeColumn::Least),
    ("max time/rank", TimeColumn::Most),
    ("avg time/rank", TimeColumn::Mean),
    ("time % (i)", TimeColumn::Other),
    ("time % (e)", TimeColumn::Percent),
    ("time % (total)", TimeColumn::Percent),
    ("time %", TimeColumn::Percent),
    ("calls (e)", TimeColumn::Calls),
    ("calls (total)", TimeColumn::Other),
    ("calls/rank", TimeColumn::Other),
    ("calls", TimeColumn::Calls),
];

struct ReportHeader {
    /// Each title's offset. Every word of one that is not known counts as a title.
    columns: Vec<(usize, TimeColumn)>,
    has_device_times: bool,
}

struct RegionRow {
    name: String,
    parent: Option<usize>,
    indent: usize,
    figures: [Option<Decimal>; TimeColumn::Other as usize + 1],
}

impl RegionRow {
    fn number(&self, figure: TimeColumn) -> Option<f64> {
        self.figures[figure as usize].map(Decimal::value)
    }

    fn ns(&self, figure: TimeColumn) -> Option<u64> {
        self.figures[figure as usize]?.nanoseconds(WrittenUnit::SECOND)
    }
}

pub fn is_in(lines: &[TextLine]) -> bool {
    lines.iter().any(|line| ReportHeader::of(line.text).is_some())
}

pub fn read(lines: &[TextLine]) -> Result<Profile, Cause> {
    let mut profiles = Vec::new();
    for report in lines.chunk_by(|_, next| ReportHeader::of(next.text).is_none()) {
        let Some(header) = ReportHeader::of(report[0].text) else { continue };
        let (rows, is_cut) = header.rows(&report[1..])?;
        profiles.extend((!rows.is_empty()).then(|| times::profile(&header, &rows, is_cut)));
    }
    if profiles.is_empty() {
        return Err(Cause::Unusable("it has the header of Caliper's report and no rows".into()));
    }
    Ok(merge::sum_reports(profiles))
}

/// Whether `word` has the decimals with which Caliper prints all but counts.
fn is_measure(word: &str) -> bool {
    let decimals = word.rsplit_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
    decimals >= 3 && Decimal::plain(word).is_some()
}

impl ReportHeader {
    fn of(line: &str) -> Option<ReportHeader> {
        let mut titles = words(line);
        titles.next().filter(|(_, first)| first.eq_ignore_ascii_case("path"))?;
        let lower = line.to_ascii_lowercase();
        let (mut columns, mut end) = (Vec::new(), 0);
        for (start, _) in titles {
            if start < end {
                continue;
            }
            let known = TITLES.iter().find(|(title, _)| lower[start..].starts_with(title));
            // `GPU time (I)` is not the host's.
            let known = known.filter(|_| !lower[..start].ends_with("gpu "));
            end = start + known.map_or(0, |(title, _)| title.len());
            columns.push((start, known.map_or(TimeColumn::Other, |&(_, figure)| figure)));
        }
        let header = ReportHeader { columns, has_device_times: lower.contains("gpu time") };
        [TimeColumn::Exclusive, TimeColumn::Inclusive, TimeColumn::Mean]
            .iter()
            .any(|&it| header.has(it))
            .then_some(header)
    }

    fn has(&self, figure: TimeColumn) -> bool {
        self.columns.iter().any(|&(_, it)| it == figure)
    }

    /// The rows below the header, and whether the text stops within one.
    fn rows(&self, lines: &[TextLine]) -> Result<(Vec<RegionRow>, bool), Cause> {
        let (mut rows, mut open) = (Vec::<RegionRow>::new(), Vec::<usize>::new());
        // Lines with no figures: regions that only hold others, or else the program's own output.
        let mut bare: Vec<&str> = Vec::new();
        for line in lines.iter().filter(|line| !line.text.trim().is_empty()) {
            let joined = bare.last().map(|start| format!("{start}\n{}", line.text));
            let is_run_on = self.aligned(line.text).is_none();
            let with_line_break = joined.filter(|_| is_run_on).and_then(|it| self.aligned(&it));
            bare.pop_if(|_| with_line_break.is_some());
            let Some(row) = with_line_break.or_else(|| self.row(line.text)) else {
                if line.is_open && words(line.text).any(|(_, word)| is_measure(word)) {
                    return Ok((rows, true));
                }
                bare.push(line.text);
                continue;
            };
            if line.is_open && Self::may_be_cut(&row, rows.last()) {
                return Ok((rows, true));
            }
            let mut chain = vec![row];
            for text in bare.drain(..).rev() {
                let above = RegionRow::named(text);
                let is_parent = chain.last().is_some_and(|row| above.indent < row.indent);
                let is_step =
                    chain.last().is_some_and(|row| row.indent - row.indent.min(above.indent) <= 2);
                chain.extend((is_parent && is_step).then_some(above));
            }
            for mut row in chain.into_iter().rev() {
                // A region with several records has a line for each.
                if let Some(owner) = rows.last_mut().filter(|_| row.name.starts_with("|-")) {
                    owner.figures = std::array::from_fn(|at| owner.figures[at].or(row.figures[at]));
                    continue;
                }
                while open.pop_if(|above| rows[*above].indent + 2 > row.indent).is_some() {}
                if open.len() + 1 >= MAX_DEPTH {
                    return Err(Cause::TooDeep);
                }
                row.parent = open.last().copied();
                open.push(rows.len());
                rows.push(row);
            }
        }
        Ok((rows, false))
    }

    /// Whether a last row with no line end has less than the row above, in figures or in digits.
    fn may_be_cut(row: &RegionRow, above: Option<&RegionRow>) -> bool {
        let digit = |number: Option<Decimal>| number.map(Decimal::resolution);
        above.is_some_and(|above| {
            let mut pairs = above.figures.iter().zip(&row.figures);
            pairs.any(|(&theirs, &ours)| theirs.is_some() && digit(theirs) != digit(ours))
        })
    }

    fn row(&self, text: &str) -> Option<RegionRow> {
        self.in_order(text).or_else(|| self.aligned(text))
    }

    /// A row with every cell, wherever a paste has moved them.
    fn in_order(&self, text: &str) -> Option<RegionRow> {
        let words: Vec<(usize, &str)> = words(text).collect();
        let cells = &words[words.len().checked_sub(self.columns.len())?..];
        let mut row = RegionRow::named(&text[..cells.first().filter(|it| is_measure(it.1))?.0]);
        for (&(_, cell), &(_, figure)) in cells.iter().zip(&self.columns) {
            row.figures[figure as usize] = Some(Decimal::plain(cell)?);
        }
        Some(row)
    }

    /// A row whose cells are below their titles.
    fn aligned(&self, text: &str) -> Option<RegionRow> {
        let width = self.columns.first()?.0;
        let mut row = RegionRow::named(text.get(..width).filter(|name| name.ends_with(' '))?);
        let mut has_measure = false;
        for (start, cell) in words(text).filter(|&(start, _)| start >= width) {
            let figure = self.columns[self.columns.partition_point(|it| it.0 <= start) - 1].1;
            if figure == TimeColumn::Other {
                continue;
            }
            let is_fit = is_measure(cell) != (figure == TimeColumn::Calls);
            let number = Decimal::plain(cell).filter(|_| is_fit)?;
            if row.figures[figure as usize].replace(number).is_some() {
                return None;
            }
            has_measure = true;
        }
        has_measure.then_some(row)
    }
}

impl RegionRow {
    fn named(text: &str) -> RegionRow {
        let indent = text.len() - text.trim_start_matches(' ').len();
        RegionRow {
            name: text.trim().to_owned(),
            parent: None,
            indent,
            figures: Default::default(),
        }
    }
}
