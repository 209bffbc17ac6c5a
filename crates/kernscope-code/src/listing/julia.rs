//! What Julia adds to every language: inlining frames in comments, and heap addresses in code.

use std::sync::Arc;

use kernscope_site::demangle::without_julia_counter;
use rustc_hash::FxHashSet;

use crate::model::{CodeLine, LocalClass, MarkRole};
use crate::{Language, Location, lex};

/// Follows lines such as ``│┌ @ int.jl:83 within `<` `` and `│└`.
#[derive(Default)]
pub struct Frames {
    /// Outermost first.
    stack: Vec<Option<Arc<Location>>>,
    pub current: Option<Arc<Location>>,
    /// The function of the first frame that was seen.
    pub function: Option<String>,
}

impl Frames {
    /// Takes in a comment without its marker, and says whether it was about frames.
    pub fn read(&mut self, comment: &str) -> bool {
        let rest = comment.trim_start_matches([' ', '│', '┌', '└']);
        let art = &comment[..comment.len() - rest.len()];
        let depth = art.matches(['│', '┌']).count();
        if let Some(place) = rest.strip_prefix("@ ") {
            let (place, function) = place.split_once(" within `").unwrap_or((place, ""));
            if self.function.is_none() && !function.is_empty() {
                self.function = function.split('`').next().map(str::to_owned);
            }
            self.stack.resize(depth, None);
            self.stack.push(Location::parse(place));
        } else if rest.is_empty() && art.contains('└') {
            self.stack.truncate(depth + 1);
        } else {
            return false;
        }
        self.current = Location::choose(self.stack.iter().rev().flatten().cloned());
        true
    }
}

/// Whether Julia wrote the listing. The word alone proves nothing: many kernels draw Julia sets.
pub fn wrote(text: &str) -> bool {
    const BANNERS: [&str; 3] = ["clang version", "NVIDIA NVVM Compiler", "\"GCC: ("];
    const RUNTIME: [&str; 4] =
        ["@julia.get_pgcstack", "\"julia.fsig\"", "jl_global#", "CuDeviceArray"];
    let symbols = |prefix: &'static str| {
        let starts = memchr::memmem::find_iter(text.as_bytes(), prefix);
        let starts = starts.filter(|&at| !text[..at].ends_with(char::is_alphanumeric));
        // The limit keeps the search linear on a line with no breaks.
        starts.map(|at| {
            let rest = text[at..].char_indices().take(1024);
            let symbol = rest.take_while(|&(_, c)| !c.is_whitespace() && !"\"(),:;".contains(c));
            &text[at..at + symbol.last().map_or(0, |(last, c)| last + c.len_utf8())]
        })
    };
    let is_numbered = |symbol: &str| {
        // PTX numbers the parameters of every function.
        without_julia_counter(symbol).is_some_and(|name| !name.ends_with("_param"))
    };
    let has = |part: &&str| memchr::memmem::find(text.as_bytes(), part.as_bytes()).is_some();
    let has_signs = || {
        RUNTIME.iter().any(has)
            || symbols("ijl_").next().is_some()
            || ["julia_", "japi1_", "japi3_"].into_iter().flat_map(symbols).any(is_numbered)
    };
    !BANNERS.iter().any(has) && has_signs()
}

/// Whether `value` lies where Linux maps heaps and libraries.
fn is_mapped(value: u64) -> bool {
    value >> 44 == 0x7 || value >> 40 == 0xff
}

/// Whether a number lies there, and looks like no one's constant.
fn could_be_address(word: &str) -> bool {
    let is_round =
        |value: u64| value.is_multiple_of(100_000) || matches!(value >> 4 & 0xfffff, 0 | 0xfffff);
    lex::number(word)
        .is_some_and(|value| is_mapped(value) && value.is_multiple_of(8) && !is_round(value))
}

fn mark_addresses(
    line: &mut CodeLine,
    language: Language,
    is_address: impl Fn(&str, lex::Lexeme) -> bool,
) {
    line.mark_all(|text| {
        let addresses = lex::words(text, language).filter(|&word| is_address(text, word));
        addresses.map(|word| (word.range(), MarkRole::Local(LocalClass::ADDRESS))).collect()
    });
}

/// Whether the frames just above a line say that it reads or writes through a `Ptr`.
fn is_raw_access(lines: &[CodeLine], at: usize) -> bool {
    let mut frames = lines[..at].iter().rev().take_while(|line| !line.kind.is_compared());
    frames.any(|line| {
        let mut texts = [&*line.text].into_iter().chain(line.comment.as_deref());
        texts.any(|text| lex::contains_any(text, &["`unsafe_load`", "`unsafe_store!`"]))
    })
}

/// The type that `word` is cast to, and the rest of the line, if it is made a pointer.
fn pointer_cast<'a>(text: &'a str, word: lex::Lexeme) -> Option<&'a str> {
    let is_cast = text[..word.start].ends_with("inttoptr (i64 ");
    text[word.range().end..].strip_prefix(" to ").filter(|_| is_cast)
}

/// Whether `word` is cast to one of Julia's objects or to a function, wherever those may lie.
fn is_object(text: &str, word: lex::Lexeme) -> bool {
    let is_evident = |target: &str| {
        lex::starts_with_any(target, &["{}", "%jl_value_t", "ptr)("])
            || target.split_once("*)").is_some_and(|(_, rest)| rest.starts_with('('))
            || lex::contains_any(text, &[" alias ", "@ijl_", "@jl_", "addrspace(10)"])
    };
    pointer_cast(text, word).is_some_and(is_evident)
        && lex::number(word.text).is_some_and(|value| value >> 20 > 0 && value.count_ones() > 4)
}

/// Whether `word` is used as only the value of a `Ptr` is. With opaque pointers, from Julia 1.12
/// on, an object's fields are reached through its name.
fn is_raw_pointer(text: &str, word: lex::Lexeme) -> bool {
    let is_stored = text.starts_with("store ") && !text[..word.start].contains(',');
    let uses = [" = load ", "store ", "getelementptr ", "atomicrmw ", "@jlplt_"];
    text.starts_with("ret ")
        || pointer_cast(text, word).is_some_and(|target| target.starts_with("ptr"))
            && lex::contains_any(text, &uses)
            && !is_stored
}

/// Marks the numbers that are used as pointers or as type tags, short of the program's own `Ptr`s.
pub fn mark_addresses_in_ir(lines: &mut [CodeLine]) {
    let is_evident = |text: &str, word: lex::Lexeme| {
        let is_tag =
            lex::contains_any(text, &["_gc_", "store atomic", "typeof", "exactly_isa", " alias "]);
        (is_tag || pointer_cast(text, word).is_some()) && could_be_address(word.text)
    };
    let (mut addresses, mut objects, mut constants): (FxHashSet<_>, FxHashSet<_>, FxHashSet<_>) =
        Default::default();
    // A tag is compared with a word whose low bits were masked off.
    let mut tags = FxHashSet::default();
    for (at, line) in lines.iter().enumerate() {
        let text = line.text.as_str();
        if text.contains(" = and i64 ") && text.contains(", -16") {
            tags.insert(lex::split_word(text).0);
        }
        let words = || lex::words(text, Language::Llvm);
        let tests_tag = lex::contains_any(text, &["icmp ", "switch "])
            && words().any(|word| tags.contains(word.text));
        for word in words().filter(|word| lex::is_digits(word.text)) {
            if is_object(text, word) {
                objects.insert(word.text.to_owned());
            } else if !could_be_address(word.text) {
            } else if is_raw_pointer(text, word) || is_raw_access(lines, at) {
                constants.insert(word.text.to_owned());
            } else if tests_tag || is_evident(text, word) {
                addresses.insert(word.text.to_owned());
            }
        }
    }
    let addresses = &(&addresses - &constants) | &objects;
    for line in lines.iter_mut().filter(|_| !addresses.is_empty()) {
        mark_addresses(line, Language::Llvm, |_, word| addresses.contains(word.text));
    }
}

/// Marks the addresses that are moved into a register, unless arithmetic is then done on them.
pub fn mark_addresses_in_assembly(lines: &mut [CodeLine], language: Language) {
    const ARITHMETIC: [&str; 13] = [
        "add", "sub", "mul", "imul", "mad", "div", "idiv", "rem", "and", "or", "xor", "vmov",
        "test",
    ];
    let is_address = |word: lex::Lexeme| could_be_address(word.text.trim_start_matches('$'));
    for at in 0..lines.len() {
        let (opcode, operands) = lex::split_word(&lines[at].text);
        if !lex::starts_with_any(opcode, &["mov", ".set", ".quad"])
            || !lex::words(operands, language).any(is_address)
        {
            continue;
        }
        let register = lex::words(operands, language).find(|&word| !is_address(word));
        let next_use = register.and_then(|register| {
            let mut later = lines[at + 1..].iter().filter(|line| line.kind.is_compared()).take(64);
            later.find(|line| {
                lex::words(&line.text, language).any(|word| word.text == register.text)
            })
        });
        let is_constant = is_raw_access(lines, at)
            || next_use.is_some_and(|line| {
                // LLVM reaches one object by adding a number to the address of another.
                let adds_number = lex::words(&line.text, language)
                    .any(|word| lex::is_digits(word.text.trim_start_matches('$')));
                lex::starts_with_any(&line.text, &ARITHMETIC)
                    && !line.text.contains(['[', '('])
                    && !adds_number
            });
        if !is_constant {
            let is_candidate = |word: &str| could_be_address(word.trim_start_matches('$'));
            mark_addresses(&mut lines[at], language, |_, word| is_candidate(word.text));
        }
    }
}

/// Marks the addresses in typed IR's `Ptr{Nothing} @0x00007f…` and `Ptr{Nothing}(0x00007f…)`, which
/// is how it shows C functions. A pointer to data, or one outside the heap, is a constant.
pub fn mark_addresses_in_typed(line: &mut CodeLine) {
    mark_addresses(line, Language::Typed, |text, word| {
        let is_opaque = text[..word.start].trim_end_matches([' ', '(']).ends_with("Ptr{Nothing}");
        is_opaque && lex::number(word.text.trim_start_matches('@')).is_some_and(is_mapped)
    });
}
