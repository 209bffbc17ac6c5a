//! Users' text inside Markdown, where it must stay text: no link, tag, mention or emphasis.

use super::text::printable;

/// `text` as words.
pub fn words(text: &str) -> String {
    let mut escaped = String::new();
    let text = printable(text);
    for (at, character) in text.char_indices() {
        if "\\`*_[]<>|~&$!#".contains(character) || at == 0 && "+-=".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
        // An escape does not keep GitHub from linking a mention or an address, but a joiner does.
        let rest = &text[at + character.len_utf8()..];
        if "@#".contains(character) || rest.starts_with("://") {
            escaped.push_str("&#8288;");
        }
    }
    escaped
}

/// `text` as code in a table's cell.
pub fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let fence = fence(text, 1);
    // A table takes `\|` for a bar even in code, and some parsers take `\\|` for the cell's end.
    let text = printable(text).replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence} {text} {fence}")
}

/// Printable `lines` as a block of code.
pub fn block(lines: &str, language: &str) -> String {
    let fence = fence(lines, 3);
    format!("{fence}{language}\n{}\n{fence}\n", lines.trim_end())
}

fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_breaks_out() {
        assert_eq!(words("<b>*a*</b> [x](y)"), r"\<b\>\*a\*\</b\> \[x\](y)");
        assert_eq!(words("@all µ https://x"), "@&#8288;all µ https&#8288;://x");
        assert_eq!(code("a|`b`\n"), r"`` a\|`b`\n ``");
        assert_eq!(block("```\n", "diff"), "````diff\n```\n````\n");
    }
}
