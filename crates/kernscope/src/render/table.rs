//! The one table renderer.
//!
//! Cells are made printable on the way in. Columns that are blank throughout are left out. When
//! a table is too wide, croppable columns shrink and droppable ones go; any other column stays
//! whole, even if the line then wraps.

use anstyle::Style;

use super::terminal::{HEADING, Terminal};
use super::{markdown, text};

const GAP: usize = 2;

/// A column's heading and how it gives way on a narrow terminal.
#[derive(Debug, Clone)]
pub struct Column {
    heading: String,
    right_aligned: bool,
    drop_order: Option<u8>,
    crop_to: Option<usize>,
    is_verbatim: bool,
}

impl Column {
    /// A column of text.
    pub fn left(heading: impl Into<String>) -> Self {
        Column {
            heading: heading.into(),
            right_aligned: false,
            drop_order: None,
            crop_to: None,
            is_verbatim: false,
        }
    }

    /// A column of numbers.
    pub fn right(heading: impl Into<String>) -> Self {
        Column { right_aligned: true, ..Column::left(heading) }
    }

    /// Lets the column be dropped; the lowest `order` goes first.
    pub fn droppable(self, order: u8) -> Self {
        Column { drop_order: Some(order), ..self }
    }

    /// Makes its cells code in Markdown.
    pub fn verbatim(self) -> Self {
        Column { is_verbatim: true, ..self }
    }

    /// Lets the column be cropped, to no less than `width`.
    pub fn croppable(self, width: usize) -> Self {
        Column { crop_to: Some(width), ..self }
    }
}

/// One cell's text and style.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    text: String,
    brief: Option<String>,
    style: Style,
}

impl Cell {
    /// A cell that is shown in `style` where colour is on.
    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        Cell { text: text::printable(text.as_ref()).into_owned(), brief: None, style }
    }

    /// The cell, with a text to show instead where its own would be cropped.
    pub fn or_briefly(self, brief: Option<String>) -> Self {
        Cell { brief: brief.map(|brief| text::printable(&brief).into_owned()), ..self }
    }

    /// What it says.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl<Text: AsRef<str>> From<Text> for Cell {
    fn from(text: Text) -> Self {
        Cell::styled(text, Style::new())
    }
}

/// Rows of cells under a line of headings.
#[derive(Debug, Clone)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

/// A column that will be shown, and at what width.
struct Slot {
    index: usize,
    width: usize,
}

impl Table {
    /// An empty table.
    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        Table { columns: columns.into(), rows: Vec::new() }
    }

    /// Adds a row. Missing cells are blank.
    pub fn push(&mut self, cells: impl Into<Vec<Cell>>) {
        let mut cells = cells.into();
        cells.resize_with(self.columns.len(), Cell::default);
        self.rows.push(cells);
    }

    /// The headings, and then each row.
    pub fn texts(&self) -> Vec<Vec<&str>> {
        let headings = self.columns.iter().map(|column| column.heading.as_str()).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::text).collect());
        [headings].into_iter().chain(rows).collect()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The headings (unless all are blank) and the rows, each line ending in a newline.
    pub fn render(&self, terminal: Terminal) -> String {
        let slots = self.fit(terminal.width.unwrap_or(usize::MAX));
        let headings: Vec<Cell> =
            self.columns.iter().map(|column| Cell::styled(&column.heading, HEADING)).collect();
        let has_headings = !self.is_empty() && headings.iter().any(|cell| !cell.text.is_empty());
        let mut out = String::new();
        for row in has_headings.then_some(&headings).into_iter().chain(&self.rows) {
            self.render_row(row, &slots, terminal, &mut out);
        }
        out
    }

    /// The same as GitHub's Markdown.
    pub fn markdown(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let slots = self.fit(usize::MAX);
        let line = |cell: &dyn Fn(usize, &Column) -> String| {
            let cells = slots.iter().map(|slot| cell(slot.index, &self.columns[slot.index]));
            format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
        };
        let mut out = line(&|_, column| markdown::words(&column.heading));
        out += &line(&|_, column| if column.right_aligned { "--:" } else { ":--" }.into());
        for row in &self.rows {
            out += &line(&|at, column| match column.is_verbatim {
                true => markdown::code(&row[at].text),
                false => markdown::words(row[at].text.trim()),
            });
        }
        out
    }

    fn render_row(&self, row: &[Cell], slots: &[Slot], terminal: Terminal, out: &mut String) {
        let mut owed = 0;
        for slot in slots {
            let cell = &row[slot.index];
            let brief = cell.brief.as_ref().filter(|_| text::width(&cell.text) > slot.width);
            let shown = text::crop(brief.unwrap_or(&cell.text), slot.width);
            let padding = slot.width.saturating_sub(text::width(&shown));
            let before = if self.columns[slot.index].right_aligned { padding } else { 0 };
            owed += before;
            if !shown.is_empty() {
                out.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                out.push_str(&terminal.paint(cell.style, &shown));
            }
            owed += padding - before + GAP;
        }
        out.push('\n');
    }

    fn fit(&self, room: usize) -> Vec<Slot> {
        let mut slots: Vec<Slot> = (0..self.columns.len())
            .filter_map(|index| {
                let widest = self.rows.iter().map(|row| text::width(&row[index].text)).max()?;
                let width = widest.max(text::width(&self.columns[index].heading));
                (widest > 0).then_some(Slot { index, width })
            })
            .collect();
        let least = |slot: &Slot| {
            self.columns[slot.index].crop_to.map_or(slot.width, |width| width.min(slot.width))
        };
        while span(slots.iter().map(least)) > room {
            let first_to_go = (slots.iter().enumerate())
                .filter_map(|(at, slot)| Some((self.columns[slot.index].drop_order?, at)))
                .min();
            let Some((_, at)) = first_to_go else { break };
            slots.remove(at);
        }
        let mut excess = span(slots.iter().map(|slot| slot.width)).saturating_sub(room);
        for slot in slots.iter_mut().rev() {
            let cut = excess.min(slot.width - least(slot));
            slot.width -= cut;
            excess -= cut;
        }
        slots
    }
}

fn span(widths: impl Iterator<Item = usize>) -> usize {
    widths.map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(width: Option<usize>) -> String {
        let mut table = Table::new([
            Column::right("Calls").droppable(0),
            Column::left("Unused"),
            Column::left("Site"),
            Column::left("Kernel").croppable(8),
        ]);
        table.push(["4", "", "hydro.c:859 fluxes", "a_rather_long_name"].map(Cell::from));
        table.push(["1,204", "", "b.c:1 f"].map(Cell::from));
        table.render(Terminal { colour: false, width })
    }

    #[test]
    fn aligns_and_leaves_out_blank_columns() {
        let expected = "Calls  Site                Kernel\n    \
                        4  hydro.c:859 fluxes  a_rather_long_name\n1,204  b.c:1 f\n";
        assert_eq!(rendered(None), expected);
    }

    #[test]
    fn crops_then_drops_but_keeps_the_site_whole() {
        assert!(rendered(Some(37)).contains("    4  hydro.c:859 fluxes  a_rath…ame\n"));
        assert!(rendered(Some(10)).contains("\nhydro.c:859 fluxes  a_rat…me\n"));
    }
}
