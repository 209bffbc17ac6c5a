//! CSV that is safe to open in a spreadsheet.

use std::io::{self, Write};

use super::sheet::{Sheet, Values};

/// Excel spills a cell of more than 32,767 characters into the next rows.
const MAX_CELL_BYTES: usize = 32_000;

/// Writes a header and the rows. What is not known is an empty cell. `parts` gives sheets with the
/// same columns, and is called twice.
pub fn write<'a, Parts: IntoIterator<Item = Sheet<'a>>>(
    mut out: impl Write,
    parts: impl Fn() -> Parts,
) -> io::Result<()> {
    // Without a byte-order mark, Excel reads UTF-8 as Windows-1252.
    let is_ascii = |values: &Values| match values {
        Values::Texts(texts) => {
            texts.iter().flatten().all(|text| text.is_ascii() && text.len() <= MAX_CELL_BYTES)
        }
        _ => true,
    };
    let is_plain = |sheet: Sheet| sheet.columns.iter().all(|(_, values)| is_ascii(values));
    let mark = if parts().into_iter().all(is_plain) { "" } else { "\u{feff}" };
    for (at, sheet) in parts().into_iter().enumerate() {
        if at == 0 {
            let names: Vec<&str> = sheet.columns.iter().map(|&(name, _)| name).collect();
            writeln!(out, "{mark}{}", names.join(","))?;
        }
        write_rows(&mut out, &sheet)?;
    }
    Ok(())
}

fn write_rows(mut out: impl Write, sheet: &Sheet) -> io::Result<()> {
    for row in 0..sheet.rows {
        let cell = |(_, values): &(_, Values)| match values {
            Values::Texts(texts) => texts[row].as_deref().map(quoted),
            Values::Integers(numbers) => numbers[row].map(|number| number.to_string()),
            Values::Reals(numbers) => numbers[row].map(|number| number.to_string()),
            Values::Flags(flags) => Some(flags[row].to_string()),
        };
        let cells: Vec<String> =
            sheet.columns.iter().map(|column| cell(column).unwrap_or_default()).collect();
        writeln!(out, "{}", cells.join(","))?;
    }
    Ok(())
}

/// An apostrophe keeps a spreadsheet from running the text as a formula.
fn quoted(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let kept = &text[..text.floor_char_boundary(MAX_CELL_BYTES)];
    let (guard, crop) =
        (if is_formula { "'" } else { "" }, if kept.len() < text.len() { "…" } else { "" });
    format!("\"{guard}{}{crop}\"", kept.replace('"', "\"\""))
}
