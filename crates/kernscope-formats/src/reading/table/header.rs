//! The headings of a table, which say whose it is.

use super::layout::Cells;
use crate::reading::text::number::WrittenUnit;

/// An index of a table's columns.
pub type ColumnIndex = usize;

#[derive(Debug, Clone)]
pub struct TableHeader {
    /// As written.
    pub titles: Vec<String>,
    /// In lower case, with only letters, digits and `%`, and without a unit.
    pub keys: Vec<String>,
    /// From a title such as `Total Time (ns)`, or from a row of units.
    pub units: Vec<Option<String>>,
}

impl TableHeader {
    pub fn new(cells: &Cells) -> Self {
        let is_kept = |c: &char| c.is_alphanumeric() || *c == '%';
        let (mut keys, mut units) = (Vec::new(), Vec::new());
        for title in cells {
            let parts = title.trim().strip_suffix(')').and_then(|title| title.rsplit_once('('));
            let parts = parts.filter(|(_, unit)| *unit != "%");
            let name = parts.map_or(&**title, |(name, _)| name);
            keys.push(name.chars().filter(is_kept).flat_map(char::to_lowercase).collect());
            units.push(parts.map(|(_, unit)| unit.to_owned()));
        }
        TableHeader { titles: cells.iter().map(|title| title.to_string()).collect(), keys, units }
    }

    /// Takes the units in `cells`, if they are a row of units.
    pub fn take_units(&mut self, cells: &Cells) -> bool {
        let has_units = cells.iter().any(|cell| WrittenUnit::named(cell).is_some());
        for (unit, cell) in self.units.iter_mut().zip(cells).filter(|_| has_units) {
            *unit = Some(cell.to_string());
        }
        has_units
    }

    /// The column with the first of `keys` that there is.
    pub fn find(&self, keys: &[&str]) -> Option<ColumnIndex> {
        keys.iter().find_map(|key| self.keys.iter().position(|found| found == key))
    }

    pub fn has_any(&self, keys: &[&str]) -> bool {
        self.find(keys).is_some()
    }

    pub fn has_all(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.has_any(&[key]))
    }
}
