//! Disassembly from llvm-objdump or GNU objdump, of host code or of AMD code objects.
//!
//! Addresses become labels and symbols, so that code which only moved stays the same.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::gcn;
use crate::instruction::displacement;
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::{Language, Location, lex};

/// Names the data at an address: a key, and an offset into it.
pub type DataNamer<'a> = &'a (dyn Fn(u64) -> Option<(String, u64)> + Sync);

/// The function at each offset of each section.
type FunctionsByOffset<'a> = FxHashMap<(&'a str, u64), &'a str>;

/// A function whose lines still hold addresses.
struct Raw<'a> {
    symbol: &'a str,
    section: &'a str,
    start: u64,
    lines: Vec<CodeLine>,
    /// For each line.
    places: Vec<DumpPosition<'a>>,
}

#[derive(Default)]
struct DumpPosition<'a> {
    /// Only an instruction has one.
    address: Option<u64>,
    bytes: u64,
    comment: &'a str,
    /// On the host, its bytes in hexadecimal, if the listing has them.
    encoding: &'a str,
    relocations: Vec<&'a str>,
}

/// `name_data` comes from the binary, where there is one.
pub fn parse(text: &str, name_data: Option<DataNamer>) -> (Language, Unit) {
    let language = if text.lines().take(8).any(|line| line.ends_with("amdgpu"))
        || text.contains("\ts_endpgm")
    {
        Language::Gcn
    } else {
        Language::Host
    };
    let mut unit = Unit::default();
    let functions = read_functions(text, language, &mut unit.remainder);
    let starts: FxHashMap<u64, &str> =
        functions.iter().map(|function| (function.start, function.symbol)).collect();
    // In an object file, addresses repeat from section to section.
    let is_linked = starts.len() == functions.len() && !starts.contains_key(&0);
    let name = |address| {
        let function =
            starts.get(&address).filter(|_| is_linked).map(|&symbol| (symbol.to_owned(), 0));
        // Only the binary knows what a linker's stub stands for.
        let is_stub = function.as_ref().is_some_and(|(symbol, _)| {
            symbol.ends_with("@plt") || lex::starts_with_any(symbol, &[".plt", ".iplt"])
        });
        let named = || name_data?(address);
        if is_stub { named().or(function) } else { function.or_else(named) }
    };
    let placed: FunctionsByOffset = functions
        .iter()
        .map(|function| ((function.section, function.start), function.symbol))
        .collect();
    // An AMD kernel always depends on its descriptor, and other processors' ways are not known.
    let shows_references = (text.lines().take(8)).any(|line| {
        line.contains("file format") && lex::contains_any(line, &["x86-64", "aarch64"])
    });
    let finish = |function: Raw| {
        let lacks_data =
            name_data.is_none() && (!shows_references || function.may_use_data(is_linked));
        let has_paged_data = name_data.is_some()
            && is_linked
            && function.lines.iter().any(|line| line.text.starts_with("adrp"));
        Item { lacks_data, has_paged_data, ..function.finish(language, &name, &placed) }
    };
    unit.items = functions.into_par_iter().map(finish).collect();
    // What comes before the first symbol goes by the name of its section, and is mostly padding.
    unit.items.retain(|item| !item.key.starts_with('.') || item.instructions().next().is_some());
    (language, unit)
}

fn read_functions<'a>(
    text: &'a str,
    language: Language,
    remainder: &mut Vec<CodeLine>,
) -> Vec<Raw<'a>> {
    let mut functions: Vec<Raw> = Vec::new();
    let (mut source, mut section) = (None, "");
    for line in text.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        let (first, rest) = lex::split_word(line);
        if let (Some(start), Some(symbol)) =
            (lex::hex(first), rest.strip_prefix('<').and_then(|rest| rest.strip_suffix(">:")))
        {
            functions.push(Raw {
                symbol,
                section,
                start,
                lines: vec![CodeLine::heading(symbol)],
                places: vec![DumpPosition::default()],
            });
            source = None;
            continue;
        }
        section = line
            .strip_prefix("Disassembly of section ")
            .map_or(section, |name| name.trim_end_matches(':'));
        let is_banner = line.starts_with("Disassembly of section") || line.contains("file format ");
        let Some(function) = functions.last_mut().filter(|_| !is_banner) else {
            remainder.push(CodeLine::new(
                if is_banner { LineKind::Metadata } else { LineKind::Directive },
                line,
            ));
            continue;
        };
        let address = first.strip_suffix(':').and_then(lex::hex);
        let (line, place) = if address.is_some()
            && lex::starts_with_any(rest, &["R_", "IMAGE_REL_", "X86_64_RELOC", "ARM64_RELOC"])
        {
            function.places.last_mut().into_iter().for_each(|place| place.relocations.push(rest));
            continue;
        } else if let Some(remark) = line
            .strip_prefix("; ")
            .or((line.starts_with('/') || line.ends_with("():")).then_some(line))
        {
            if !remark.ends_with("():") {
                source = Location::parse(remark.split(" (discriminator").next().unwrap_or(remark));
            }
            (CodeLine::new(LineKind::Debug, line), DumpPosition::default())
        } else if let Some((code, comment)) =
            line.split_once("//").filter(|_| language == Language::Gcn)
        {
            let (address, encoding) = lex::split_word(comment.trim_ascii());
            let bytes =
                4 * encoding.split(' ').take_while(|word| lex::hex(word).is_some()).count() as u64;
            let address = lex::hex(address.trim_end_matches(':'));
            (
                CodeLine::new(LineKind::Instruction, code),
                DumpPosition { address, bytes, comment, ..DumpPosition::default() },
            )
        } else if address.is_some() {
            let is_encoding = |field: &str| {
                field.split(' ').all(|word| {
                    matches!(word.len(), 0 | 2 | 8)
                        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
                })
            };
            let (encoding, code) = match rest.split_once('\t') {
                Some((encoding, code)) if is_encoding(encoding) => (encoding, code),
                // GNU objdump wraps a long encoding onto a line of its own.
                None if is_encoding(rest) => {
                    function.places.last_mut().into_iter().for_each(|place| place.encoding = "");
                    continue;
                }
                _ => ("", rest),
            };
            let (code, comment) = lex::split_comment(code, |rest| {
                matches!(rest, [b'#', b' ', ..] | [b'/', b'/', ..])
            });
            (
                CodeLine::new(LineKind::Instruction, code),
                DumpPosition { address, comment, encoding, ..DumpPosition::default() },
            )
        } else {
            (CodeLine::new(LineKind::Directive, line), DumpPosition::default())
        };
        function.lines.push(line.at(&source));
        function.places.push(place);
    }
    functions
}

/// The addresses that a listing's instructions read or take, relative to themselves.
pub fn data_addresses(text: &str) -> impl Iterator<Item = u64> {
    text.lines().filter_map(|line| Some(DumpTarget::find(line.split_once("# ")?.1)?.address))
}

/// `0x1139 <name+0x29>`.
struct DumpTarget<'a> {
    range: Range<usize>,
    address: u64,
    symbol: &'a str,
    offset: u64,
}

impl<'a> DumpTarget<'a> {
    fn find(text: &'a str) -> Option<Self> {
        let (before, inside) = text.strip_suffix('>')?.split_once(" <")?;
        let number = before.rsplit([' ', ',', '\t']).next()?;
        let (symbol, offset) = inside
            .rsplit_once("+0x")
            .map_or((inside, None), |(symbol, offset)| (symbol, lex::hex(offset)));
        let address = lex::hex(number.trim_start_matches("0x"))?;
        Some(DumpTarget {
            range: before.len() - number.len()..text.len(),
            address,
            symbol,
            offset: offset.unwrap_or(0),
        })
    }
}

/// The displacement in `0xe9c(%rip)` or `[rip + 0xe9c]`, to be replaced by a symbol.
fn relative_operand(text: &str) -> Option<Range<usize>> {
    if let Some(end) = text.find("(%rip)") {
        return Some(text[..end].rfind([' ', ',', '*', ':'])? + 1..end);
    }
    let start = text.find("[rip")? + 1;
    Some(start..start + text[start..].find(']')?)
}

impl Raw<'_> {
    /// Whether any instruction could take the address of data, on x86-64 or AArch64.
    fn may_use_data(&self, is_linked: bool) -> bool {
        /// Where a program lies that is not position-independent.
        const FIXED: Range<u64> = 0x20_0000..0x4000_0000;
        let may_use = |(line, place): (&CodeLine, &DumpPosition)| {
            let (opcode, operands) = lex::split_word(&line.text);
            let is_branch = lex::starts_with_any(opcode, &["j", "call"]) && operands.ends_with('>');
            let is_fixed_address = |word: lex::Lexeme| {
                lex::number(word.text.trim_start_matches('$')).is_some_and(|it| FIXED.contains(&it))
            };
            // In an object, zeros stand where the linker will write an address.
            let has_blank = place.encoding.is_empty() || place.encoding.contains("00 00 00 00");
            place.address.is_some()
                && !line.text.contains("nop")
                && (operands.contains("rip")
                    || opcode.starts_with("adr")
                    || opcode.starts_with("ld") && operands.ends_with('>')
                    || !is_linked && has_blank && (!is_branch || place.relocations.is_empty())
                    || FIXED.contains(&self.start)
                        && !is_branch
                        && lex::words(operands, Language::Host).any(is_fixed_address))
        };
        self.lines.iter().zip(&self.places).any(may_use)
    }

    fn finish(mut self, language: Language, name: DataNamer, placed: &FunctionsByOffset) -> Item {
        let own: FxHashSet<u64> = self.places.iter().filter_map(|place| place.address).collect();
        let mut labelled = FxHashSet::default();
        for (line, place) in self.lines.iter_mut().zip(&self.places) {
            let noted = DumpTarget::find(place.comment);
            let operand = DumpTarget::find(&line.text);
            let target = match (language, &operand, &noted) {
                // AMD's branches give a count of words, and the target only in the comment.
                (Language::Gcn, _, Some(noted)) if noted.symbol == self.symbol => {
                    line.text.rfind(' ').map(|at| {
                        (at + 1..line.text.len(), self.start.wrapping_add(noted.offset), noted)
                    })
                }
                (Language::Host, Some(operand), _) => {
                    Some((operand.range.clone(), operand.address, operand))
                }
                (Language::Host, None, Some(noted)) => {
                    relative_operand(&line.text).map(|range| (range, noted.address, noted))
                }
                _ => None,
            };
            let target = target.map(|(range, address, target)| {
                (range, address, (target.symbol.to_owned(), target.offset))
            });
            match target {
                _ if !place.relocations.is_empty() => {
                    relocate(line, target.map(|target| target.0), &place.relocations, placed)
                }
                Some((range, address, _)) if own.contains(&address) => {
                    labelled.insert(address);
                    line.replace(
                        range,
                        &format!(".L_{:x}", address.wrapping_sub(self.start)),
                        MarkRole::Local(LocalClass::LABEL),
                    );
                }
                Some((range, address, nearest)) => {
                    let (symbol, offset) = name(address).unwrap_or(nearest);
                    line.text.insert_str(range.end, &displacement(offset as i64));
                    line.replace(range, &symbol, MarkRole::Symbol);
                }
                None => {}
            }
        }
        let ends: Vec<u64> = self
            .places
            .iter()
            .map(|place| place.address.unwrap_or(0).saturating_add(place.bytes))
            .collect();
        gcn::name_relative_addresses(&mut self.lines, &ends, name);
        let mut item = Item::new(ItemKind::Function, self.symbol);
        for (line, place) in self.lines.into_iter().zip(&self.places) {
            let label = place.address.filter(|address| labelled.contains(address));
            item.lines.extend(label.map(|address| {
                CodeLine::label(&format!(".L_{:x}", address.wrapping_sub(self.start)))
            }));
            item.lines.push(line);
        }
        item.demote_padding(is_padding);
        demote_unreachable_nops(&mut item.lines);
        if gcn::ends_wave(&item, language) {
            item.kind = ItemKind::Kernel;
        }
        item
    }
}

fn is_nop(text: &str) -> bool {
    matches!(text, "s_nop 0" | "xchg %ax,%ax")
        || text.trim_start_matches("data16 ").trim_start_matches("cs ").starts_with("nop")
}

fn is_padding(text: &str) -> bool {
    // The last two are how AMD's GPUs read zeros.
    let fillers = ["...", "int3", "s_code_end", "v_illegal", "v_cndmask_b32_e32 v0, s0, v0, vcc"];
    is_nop(text) || fillers.contains(&text)
}

/// Sets aside what aligns a label that nothing falls through to. Assembly has `.p2align` there.
fn demote_unreachable_nops(lines: &mut [CodeLine]) {
    let mut is_reachable = true;
    for line in lines.iter_mut().filter(|line| line.kind.is_compared()) {
        if !is_reachable && is_nop(&line.text) {
            line.kind = LineKind::Metadata;
        } else {
            let opcode = lex::split_word(&line.text).0;
            is_reachable =
                !matches!(opcode, "s_branch" | "s_endpgm" | "jmp" | "jmpq" | "ret" | "retq");
        }
    }
}

/// Writes each `R_X86_64_PLT32 name-0x4` over the operand that it fills in, or else at the end.
fn relocate(
    line: &mut CodeLine,
    operand: Option<Range<usize>>,
    relocations: &[&str],
    placed: &FunctionsByOffset,
) {
    let mut operand = operand.filter(|_| relocations.len() == 1);
    for (kind, value) in relocations.iter().map(|relocation| lex::split_word(relocation)) {
        let split = value.rfind("-0x").or(value.rfind("+0x")).unwrap_or(value.len());
        let (mut symbol, mut addend) = value.split_at(split);
        // A static function goes by its section and offset, plus the distance to the program
        // counter.
        let (distance, written) = match kind {
            "R_X86_64_PLT32" | "R_X86_64_PC32" => (-4, "-0x4"),
            "R_AMDGPU_REL32_LO" => (4, "+0x4"),
            "R_AMDGPU_REL32_HI" => (12, "+0xc"),
            _ => (0, ""),
        };
        let magnitude = addend.get(1..).and_then(lex::number).unwrap_or(0);
        let offset = if addend.starts_with('-') { magnitude.wrapping_neg() } else { magnitude };
        if let Some(function) = placed.get(&(symbol, offset.wrapping_add_signed(-distance))) {
            (symbol, addend) = (function, written);
        }
        let is_plain = matches!(
            kind,
            "R_X86_64_PLT32" | "R_X86_64_PC32" | "R_AARCH64_CALL26" | "R_AARCH64_JUMP26"
        );
        let range = match operand.take() {
            Some(range) if is_plain => range,
            other => {
                other.into_iter().for_each(|range| line.text.replace_range(range, "0"));
                line.text += &format!(" {kind} ");
                line.text.len()..line.text.len()
            }
        };
        line.text.insert_str(range.end, if is_plain && addend == written { "" } else { addend });
        line.replace(range, symbol, MarkRole::Symbol);
    }
}
