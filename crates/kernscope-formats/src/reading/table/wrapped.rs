//! Joins a name that a drawn table has cut into lines of its column's width.

use super::TextTable;
use super::layout::TableLayout;

pub struct WrappedName {
    pub column: usize,
    pub text: String,
    /// Whether its last piece fills the column, and so may end within a word.
    is_full: bool,
}

impl TextTable<'_> {
    /// Takes `line` if all that it has is more of the name in the row above.
    pub(super) fn continue_name(&mut self, line: &str) -> bool {
        let (TableLayout::Boxed(bar), Some(record)) = (&self.layout, self.records.last_mut())
        else {
            return false;
        };
        let cells = |line| str::split(line, *bar).skip(1).take(self.header.keys.len());
        let mut filled = cells(line).enumerate().filter(|(_, cell)| !cell.trim().is_empty());
        let (Some((column, piece)), None) = (filled.next(), filled.next()) else { return false };
        let Some(first) = cells(&record.text).nth(column) else { return false };
        if !self.header.keys[column].contains("name") {
            return false;
        }
        let is_full = |cell: &str| !cell.ends_with("  ");
        let name = record.name.get_or_insert_with(|| WrappedName {
            column,
            text: first.trim().to_owned(),
            is_full: is_full(first),
        });
        // Some versions drop the space at which they wrap.
        let is_between_words = !name.is_full
            || piece.starts_with("  ")
            || name.text.ends_with(',')
            || piece.starts_with(" [clone ");
        name.text.extend([if is_between_words { " " } else { "" }, piece.trim()]);
        name.is_full = is_full(piece);
        true
    }
}
