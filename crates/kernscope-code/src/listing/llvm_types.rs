//! Types as LLVM IR writes them: in parameters, in operands and with address spaces.

use crate::{Language, lex};

/// The parameters in a function's first line, each with its type.
pub fn parameters(header: &str) -> Vec<&str> {
    let name = lex::words(header, Language::Llvm).find(|word| word.text.starts_with('@'));
    name.and_then(|name| header[name.range().end..].strip_prefix('('))
        .map(lex::list_items)
        .unwrap_or_default()
}

/// The type that `text` opens with, and the rest.
pub fn split_type(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let end = lex::tokens(text, Language::Llvm).find(|token| {
        depth += i32::from(matches!(token.text, "[" | "{" | "<" | "("))
            - i32::from(matches!(token.text, "]" | "}" | ">" | ")"));
        depth < 0
            || depth == 0
                && (token.text == ","
                    || token.text == " " && !text[token.start..].starts_with(" addrspace("))
    });
    text.split_at(end.map_or(text.len(), |end| end.start))
}

/// What `addrspace(number)` means on a target.
pub fn address_space(number: u64, arch: Option<&str>) -> &'static str {
    let is_opencl = arch.is_some_and(|arch| lex::starts_with_any(arch, &["spir", "air"]));
    match (number, is_opencl) {
        (0, true) | (5, false) => "local",
        (0, false) | (4, true) => "generic",
        (1, _) => "global",
        (2, true) | (4, false) => "constant",
        (3, _) => "shared",
        _ => "other",
    }
}
