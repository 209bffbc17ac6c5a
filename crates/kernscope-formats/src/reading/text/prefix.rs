//! Removes what `ctest`, `mpirun --tag-output`, `srun -l`, a CI log or a comment puts before lines.
//!
//! The prefix is what a line that only a profiler writes has in common with the next line, with
//! any number standing for any other.

use super::TextLine;

/// Words from the headings of the formats.
const LANDMARKS: [&str; 22] = [
    "time (%)",
    "time(%)",
    "total time",
    "duration",
    "kernel name",
    "kernelname",
    "kernel_name",
    "start_timestamp",
    "time tree:",
    "regions:",
    "kernels:",
    "(parfor)",
    "(parred)",
    "(region)",
    "┌─",
    "-side activity",
    "total execution time",
    "self cpu",
    "time (e)",
    "time/rank",
    "inclusive time",
    "section: ",
];

/// A longer start is part of the line.
const MAX_PREFIX_BYTES: usize = 200;

pub fn strip(mut lines: Vec<TextLine<'_>>) -> Vec<TextLine<'_>> {
    let Some(model) = find(&lines) else { return lines };
    let is_rank_tag = (1..=2).contains(&numbers(model).count());
    let mut tags = Vec::new();
    let mut tag = [0; 2];
    for line in &mut lines {
        if let Some(rest) = without(model, line.text) {
            let mut found = numbers(&line.text[..line.text.len() - rest.len()]);
            tag = tag.map(|_| found.next().unwrap_or(0));
            line.text = rest;
        }
        tags.extend(is_rank_tag.then_some(tag));
    }
    // Ranks print at once. A count of lines or seconds is in order already.
    if is_rank_tag {
        lines.sort_by_key(|line| tags[line.number as usize - 1]);
    }
    lines
}

fn find<'a>(lines: &[TextLine<'a>]) -> Option<&'a str> {
    let landmarks = lines.iter().enumerate().filter_map(|(at, line)| {
        let start = &line.text[..line.text.floor_char_boundary(2 * MAX_PREFIX_BYTES)];
        let start = start.to_ascii_lowercase();
        let offset = |mark: &&str| start.contains(mark).then(|| start.find(mark))?;
        Some((at, LANDMARKS.iter().filter_map(offset).min()?))
    });
    // The program's own output may use such a word first. Below a heading, a row may, and rows
    // have more in common than a prefix.
    let mut is_above_rows = true;
    let mut headings = landmarks
        .take(8)
        .take_while(|&(at, _)| std::mem::replace(&mut is_above_rows, !is_heading(lines[at].text)));
    headings.find_map(|(at, offset)| {
        let line = lines[at].text;
        let is_other = |other: &&TextLine| {
            !other.text.trim().is_empty()
                && without(line, other.text).is_none_or(|it| !it.is_empty())
        };
        let next = lines[at + 1..].iter().find(is_other).or(lines[..at].last())?;
        let ends =
            (1..=offset.min(MAX_PREFIX_BYTES)).rev().filter(|&end| line.is_char_boundary(end));
        ends.map(|end| &line[..end]).find(|model| {
            is_prefix(model) && without(model, next.text).is_some_and(|rest| !rest.starts_with(':'))
        })
    })
}

fn is_heading(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let gaps = line.matches([',', ';', '\t', '|', '│']).count() + line.matches("  ").count();
    ["regions:", "kernels:", "tree:"].iter().any(|ending| line.ends_with(ending))
        || gaps >= 2
            && ["name", "range", "operation", "timestamp", "path"]
                .iter()
                .any(|word| line.contains(word))
}

/// Whether `model` reads as a prefix, and not as the start of a name or a row. A prefix is a
/// number or a tag and then one space, or is a tag with a number in it.
fn is_prefix(model: &str) -> bool {
    let words = model.trim_end();
    let has_number = numbers(words).next().is_some();
    let is_tag = words.ends_with([':', ']', '#']) && !words.ends_with("::");
    let is_profilers = words.starts_with("==") || words.contains(['"', '│']);
    match model.len() - words.len() {
        _ if is_profilers => false,
        0 => is_tag && has_number,
        // `mpirun` puts no space after `<stdout>:`, so one there is the line's own.
        1 => (is_tag || has_number) && !words.ends_with(">:"),
        _ => false,
    }
}

/// `text` after a start that is like `model`. Numbers may differ, and so may the spaces that align
/// them.
fn without<'a>(model: &str, text: &'a str) -> Option<&'a str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (mut model, mut text) = (model, text);
    while let Some(expected) = model.chars().next() {
        let unpadded = model.trim_start_matches(' ');
        if unpadded.starts_with(is_digit) {
            text =
                text.trim_start_matches(' ').strip_prefix(is_digit)?.trim_start_matches(is_digit);
            model = unpadded.trim_start_matches(is_digit);
        } else if text.is_empty() && unpadded.is_empty() {
            break;
        } else {
            text = text.strip_prefix(expected)?;
            model = &model[expected.len_utf8()..];
        }
    }
    Some(text)
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::super::Text;

    fn stripped(text: &str) -> Vec<String> {
        let text = Text::read(text.as_bytes()).unwrap();
        text.lines().iter().map(|line| line.text.to_owned()).collect()
    }

    #[test]
    fn removes_the_usual_prefixes() {
        let prefixes = [
            ["101: "; 3],
            ["# "; 3],
            ["[1,0]<stdout>:"; 3],
            [" 9\t", "10\t", "11\t"],
            ["2025-01-02T10:00:09.12Z ", "2025-01-02T10:00:09.2Z ", "2025-01-02T10:00:10.0Z "],
        ];
        for [a, b, c] in prefixes {
            let text = format!("$ run\n{a} Time (%)  Name\n{b} --------  ----\n{c}      1.0  k");
            assert_eq!(
                stripped(&text)[1..],
                [" Time (%)  Name", " --------  ----", "      1.0  k"]
            );
        }
    }

    #[test]
    fn puts_each_ranks_lines_together() {
        let text = "1: Kernels:\n0: Kernels:\n0: - a\n1: - b";
        assert_eq!(stripped(text), ["Kernels:", "- a", "Kernels:", "- b"]);
    }

    #[test]
    fn leaves_rows_that_begin_alike() {
        let lines =
            ["ID;Kernel Name;Metric Name", "0;f(int, 1, 2);Duration", "0;f(int, 1, 2);Waves"];
        assert_eq!(stripped(&lines.join("\n")), lines);
    }

    #[test]
    fn leaves_names_that_begin_alike() {
        let lines = ["a.cpp::1::f (ParFor) 1 1", "a.cpp::2::g (ParFor) 1 1"];
        assert_eq!(stripped(&lines.join("\n")), lines);
    }
}
