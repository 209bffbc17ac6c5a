//! LLVM's metadata, in which debug information (noise) is mixed with hints to the optimiser (code).

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{CodeLine, ItemKind, LineKind, MarkRole, Unit};
use crate::{Language, Location, lex};

/// The longest chain of scopes or of inlined calls that is followed.
const LONGEST_CHAIN: usize = 256;

pub struct LlvmMetadata<'a> {
    /// The text after `!7 = ` and any `distinct`.
    nodes: FxHashMap<&'a str, &'a str>,
    named: Vec<(&'a str, &'a str)>,
}

impl<'a> LlvmMetadata<'a> {
    pub fn new(text: &'a str) -> Self {
        let definitions = text.lines().map(str::trim_ascii).filter(|line| line.starts_with('!'));
        let definitions = definitions.filter_map(|line| line.split_once(" = "));
        let (nodes, named): (Vec<_>, Vec<_>) =
            definitions.partition(|(key, _)| lex::is_digits(&key[1..]));
        let nodes =
            nodes.into_iter().map(|(key, node)| (key, node.trim_start_matches("distinct ")));
        LlvmMetadata { nodes: nodes.collect(), named }
    }

    /// Whether the node holds nothing but debug information.
    pub fn is_debug(&self, key: &str) -> bool {
        let is_record = |key: &str| {
            self.nodes
                .get(key)
                .is_some_and(|node| lex::starts_with_any(node, &["!DI", "!GenericDI"]))
        };
        let list = self.nodes.get(key).and_then(|node| node.strip_prefix("!{")?.strip_suffix('}'));
        let lists_records = |list: &str| {
            list.split(", ").any(is_record)
                && list
                    .split(", ")
                    .all(|member| member == key || member == "null" || is_record(member))
        };
        is_record(key) || list.is_some_and(lists_records)
    }

    /// The source line of the `!dbg` attachment in `code`.
    pub fn locate(&self, code: &str) -> Option<Arc<Location>> {
        let first = self.nodes.get(code.rsplit_once("!dbg ")?.1.split([',', ' ']).next()?).copied();
        let calls = std::iter::successors(first, |node| self.field(node, "inlinedAt: "));
        Location::choose(calls.take(LONGEST_CHAIN).filter_map(|node| {
            let scopes = std::iter::successors(Some(node), |node| self.field(node, "scope: "));
            let file = scopes.take(LONGEST_CHAIN).find_map(|scope| self.field(scope, " file: "))?;
            let text = |key| file.split_once(key).and_then(|(_, rest)| lex::strings(rest).next());
            Location::new(
                text("directory: ").unwrap_or(""),
                text("filename: ")?,
                lex::number_after(node, "line: ")?,
            )
        }))
    }

    fn field(&self, node: &str, key: &str) -> Option<&'a str> {
        self.nodes.get(node.split_once(key)?.1.split([',', ')']).next()?).copied()
    }

    /// The stretches of `text` that are debug information or source names.
    pub fn noise_in(&self, text: &str) -> Vec<(Range<usize>, MarkRole)> {
        if !text.contains('!') {
            return Vec::new();
        }
        let words: Vec<_> =
            lex::words(text, Language::Llvm).filter(|word| word.text.starts_with('!')).collect();
        // An alias scope lists itself first, and last the function or argument that it came from.
        let is_scope =
            text.starts_with('!') && words.get(1).is_some_and(|first| first.text == words[0].text);
        let noise =
            words.iter().enumerate().filter(|(_, word)| word.start > 0).filter_map(|(at, word)| {
                if is_scope && word.text.starts_with("!\"") {
                    return Some((word.range(), MarkRole::Ignored));
                }
                let previous = at.checked_sub(1).map(|at| words[at]);
                let attachment = previous.filter(|kind| kind.range().end + 1 == word.start);
                let is_position =
                    attachment.is_some_and(|kind| matches!(kind.text, "!dbg" | "!srcloc"));
                let start =
                    text[..attachment.unwrap_or(*word).start].trim_end_matches([' ', ',']).len();
                (is_position || self.is_debug(word.text))
                    .then(|| (start..word.range().end, MarkRole::Debug))
            });
        noise.collect()
    }

    /// Gives each operand of named metadata to the function that it describes, or to the module.
    pub fn attach_named(&self, unit: &mut Unit) {
        const TOOLS: [&str; 5] = [
            "!llvm.ident",
            "!llvm.dbg.",
            "!llvm.commandline",
            "!nvvmir.version",
            "!air.source_file_name",
        ];
        let functions = unit.items.iter().enumerate().filter(|(_, item)| item.kind.is_code());
        let functions: FxHashMap<String, usize> =
            functions.map(|(at, item)| (item.key.clone(), at)).collect();
        let mut flags = Vec::new();
        for &(name, list) in
            self.named.iter().filter(|(name, _)| !lex::starts_with_any(name, &TOOLS))
        {
            for node in
                lex::words(list, Language::Llvm).filter_map(|word| self.nodes.get(word.text))
            {
                let mut globals =
                    lex::words(node, Language::Llvm).filter_map(|word| word.text.strip_prefix('@'));
                let line =
                    CodeLine::new(LineKind::Attribute, &format!("{name} {node}")).at_depth(0);
                match globals.find_map(|global| functions.get(lex::unquote(global))) {
                    Some(&at) => {
                        if name.contains("kernel") || node.contains("!\"kernel\"") {
                            unit.items[at].kind = ItemKind::Kernel;
                        }
                        unit.items[at].lines.push(line);
                    }
                    None if lex::contains_any(
                        node,
                        &["Dwarf", "Debug Info", "debug-info", "CodeView", "SDK Version"],
                    ) => {}
                    None => flags.push(line),
                }
            }
        }
        flags.sort_by(|a, b| a.text.cmp(&b.text));
        flags.dedup_by(|a, b| a.text == b.text);
        unit.remainder.extend(flags);
    }
}
