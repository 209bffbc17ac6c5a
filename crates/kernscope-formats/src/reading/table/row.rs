//! The cells of one row, as the values that they stand for.

use std::fmt::Display;

use super::layout::Cells;
use super::{ColumnIndex, TextTable};
use crate::reading::Cause;
use crate::reading::error::excerpt;
use crate::reading::text::number::{
    Decimal, DecimalMark, NumberFault, WrittenUnit, sizes, split_unit,
};

pub struct TableRow<'a> {
    pub(super) table: &'a TextTable<'a>,
    pub(super) cells: Cells<'a>,
    pub line: u64,
}

impl TableRow<'_> {
    /// Empty if the table lacks the column.
    pub fn text(&self, column: Option<ColumnIndex>) -> &str {
        column.and_then(|column| self.cells.get(column)).map_or("", |cell| cell)
    }

    fn filled(&self, column: Option<ColumnIndex>) -> Option<&str> {
        Some(self.text(column)).filter(|text| !matches!(*text, "" | "-" | "None" | "n/a" | "N/A"))
    }

    fn fault(&self, column: Option<ColumnIndex>, what: impl Display) -> Cause {
        let title = column.map_or("", |column| &self.table.header.titles[column]);
        Cause::at(format_args!("line {}, column `{title}`", self.line), what)
    }

    /// `value`, which this column must have.
    pub fn require<T>(&self, column: Option<ColumnIndex>, value: Option<T>) -> Result<T, Cause> {
        value.ok_or_else(|| self.fault(column, "the cell is empty"))
    }

    pub fn name(&self, column: Option<ColumnIndex>) -> Result<&str, Cause> {
        self.require(column, Some(self.text(column)).filter(|name| !name.is_empty()))
    }

    pub fn count(&self, column: Option<ColumnIndex>) -> Result<Option<u64>, Cause> {
        let read = |text| {
            let fault = || self.fault(column, format!("expected a count, found {}", excerpt(text)));
            Decimal::count(text).ok_or_else(fault)
        };
        self.filled(column).map(read).transpose()
    }

    /// An id or a size, which nothing depends on. `Agent 4` and `Tesla V100 (0)` end in theirs.
    pub fn id<Id: TryFrom<u64>>(&self, column: Option<ColumnIndex>) -> Option<Id> {
        let text = self.filled(column)?;
        let last =
            || text.strip_suffix(')').unwrap_or(text).rsplit([' ', '(']).next()?.parse().ok();
        Decimal::count(text).or_else(last)?.try_into().ok()
    }

    /// A launch's size, from one cell such as `(32, 4, 1)` or `16×16`, or from three columns.
    pub fn sizes<Size: TryFrom<u64> + Default>(
        &self,
        columns: [Option<ColumnIndex>; 3],
    ) -> [Size; 3] {
        let text = self.text(columns[0]);
        if columns[1].is_some() || !text.contains(['(', '×', ' ']) {
            return columns.map(|column| self.id(column).unwrap_or_default());
        }
        sizes(text.as_bytes())
    }

    /// A number whose unit, if it has one, does not matter.
    pub fn number(&self, column: Option<ColumnIndex>) -> Option<Decimal> {
        Decimal::parse(split_unit(self.filled(column)?).0, self.table.mark()).ok()
    }

    /// A size in memory, where a kilobyte has `kilo` bytes.
    pub fn bytes(&self, column: Option<ColumnIndex>, kilo: f64) -> Option<u64> {
        let own_unit = Some(split_unit(self.filled(column)?).1).filter(|unit| !unit.is_empty());
        let unit = own_unit.or(self.table.header.units[column?].as_deref())?.to_uppercase();
        let power = "BKMGT".find(unit.chars().next()?)? as i32;
        let kilo = if unit.contains('I') { 1024.0 } else { kilo };
        Some((self.number(column)?.value() * kilo.powi(power)).round() as u64)
    }

    /// A time in the cell's own unit, or else its column's, or else `default`.
    pub fn time(
        &self,
        column: Option<ColumnIndex>,
        default: Option<WrittenUnit>,
    ) -> Result<Option<u64>, Cause> {
        let Some(text) = self.filled(column) else { return Ok(None) };
        let (number, own_unit) = split_unit(text);
        let column_unit = column.and_then(|column| self.table.header.units[column].as_deref());
        let unit = match Some(own_unit).filter(|unit| !unit.is_empty()).or(column_unit) {
            Some(name) => WrittenUnit::named(name),
            None => default,
        };
        let fault = |what: &str| self.fault(column, format!("{} {what}", excerpt(text)));
        let parsed = match Decimal::parse(number, self.table.mark()) {
            // No tool gives nanoseconds to three decimals.
            Err(NumberFault::Ambiguous) if unit == Some(WrittenUnit::NANOSECOND) => {
                return Ok(Decimal::count(number));
            }
            Err(NumberFault::Ambiguous) if self.table.is_as_written() => {
                Decimal::parse(number, Some(DecimalMark::Point))
            }
            parsed => parsed,
        };
        let parsed = parsed.map_err(|fault| self.fault(column, fault.describe(text)))?;
        let unit = unit.ok_or_else(|| fault("has no known unit of time, nor has its column"))?;
        parsed.nanoseconds(unit).map(Some).ok_or_else(|| fault("is too large for a time"))
    }

    /// The start and length of what lasted between two timestamps in nanoseconds.
    pub fn span(&self, [start, end]: [Option<ColumnIndex>; 2]) -> Result<(i64, u64), Cause> {
        let instant = |column| {
            if self.number(column).is_some_and(|number| number.resolution() > 1.0) {
                let rounded = excerpt(self.text(column));
                let what = format!(
                    "a spreadsheet has rounded the timestamp to {rounded}; use the profiler's own file"
                );
                return Err(self.fault(column, what));
            }
            self.require(column, self.time(column, Some(WrittenUnit::NANOSECOND))?)
        };
        let (start_ns, end_ns) = (instant(start)?, instant(end)?);
        let ns = end_ns
            .checked_sub(start_ns)
            .ok_or_else(|| self.fault(end, "it ends before it starts"))?;
        Ok((start_ns as i64, ns))
    }

    /// The start and length in two columns, unless it has no length.
    pub fn timed(
        &self,
        [start, length]: [Option<ColumnIndex>; 2],
    ) -> Result<Option<(i64, u64)>, Cause> {
        let Some(ns) = self.time(length, None)? else { return Ok(None) };
        Ok(Some((self.require(start, self.time(start, None)?)? as i64, ns)))
    }
}
