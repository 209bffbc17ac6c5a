//! One code section of SASS. Addresses become labels, so that an insertion moves nothing.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sass_sections::{ADDRESS_BANK, FunctionFacts, RecordValue, SassSections};
use super::sass_structure::{
    demote_final_loop, is_heading, mark_labels, mark_symbols, split_functions,
};
use super::{UNNAMED, nv_info};
use crate::instruction::{sass_access_bits, split_instruction};
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole};
use crate::resources::Resources;
use crate::{Language, Location, lex};

const SPILL: &str = "// spill";
/// How far back to look for the `MOV` that sets up a call or an index.
const LOOK_BACK: usize = 64;

/// Whether a trimmed line can only be a SASS instruction.
pub fn is_instruction(line: &str) -> bool {
    let text = without_address(line).1;
    let opcode = split_instruction(text).1;
    opcode.starts_with(|c: char| c.is_ascii_uppercase())
        && opcode
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"._".contains(&byte))
        && text.contains(';')
        && lex::contains_any(text, &[" R", " UR", " P"])
}

fn without_address(line: &str) -> (Option<u64>, &str) {
    let split = || {
        let (digits, rest) = line.strip_prefix("/*")?.split_once('*')?;
        Some((Some(lex::hex(digits)?), rest.strip_prefix('/')?.trim_ascii_start()))
    };
    split().unwrap_or((None, line))
}

pub struct SassFunction<'a> {
    symbol: &'a str,
    kind: ItemKind,
    lines: Vec<CodeLine>,
    /// The address of each instruction, and its place in `lines`.
    addresses: Vec<(u64, usize)>,
    resources: Resources,
    schedule: Option<u64>,
    source: Option<Arc<Location>>,
    /// Whether the last line was a location, so that the next one is its caller.
    in_frames: bool,
}

impl<'a> SassFunction<'a> {
    pub fn parse(symbol: &'a str, body: &str, sections: &SassSections) -> Self {
        let facts = sections.facts.get(symbol);
        let mut code = SassFunction {
            symbol,
            kind: ItemKind::Kernel,
            lines: vec![CodeLine::heading(symbol)],
            addresses: Vec::new(),
            resources: facts.map(|facts| facts.resources.clone()).unwrap_or_default(),
            schedule: None,
            source: None,
            in_frames: false,
        };
        // Before sm_70, scheduling words sit between instructions, which therefore cannot be
        // counted.
        let is_regular = sections.arch.as_deref().and_then(nv_info::sm).is_some_and(|sm| sm >= 70);
        let is_spill = |place| facts.is_some_and(|facts| facts.spills.contains(&place));
        let mut next_is_spill = false;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', body.as_bytes()).chain([body.len()]) {
            let line = skip_indent(&body[std::mem::replace(&mut start, end + 1)..end]);
            if let Some(encoding) = line.strip_prefix("/* 0x") {
                code.second_word(encoding, is_regular);
                continue;
            } else if line.is_empty() {
                continue;
            }
            let (address, text) = without_address(line);
            if let Some(label) = text.strip_suffix(':').filter(|label| !label.contains(' ')) {
                next_is_spill |= is_spill(RecordValue::Expression(label));
                code.label(label);
            } else if text.starts_with(['.', '/', ';']) {
                code.annotation(text);
            } else {
                let address = address.or(is_regular.then_some(16 * code.addresses.len() as u64));
                code.addresses.extend(address.map(|address| (address, code.lines.len())));
                next_is_spill |=
                    address.is_some_and(|address| is_spill(RecordValue::Number(address)));
                code.instruction(text, std::mem::take(&mut next_is_spill));
            }
        }
        let width = if is_regular { 16 } else { 8 };
        code.resources.code_bytes =
            code.addresses.last().map(|(last, _)| last.saturating_add(width));
        if symbol == UNNAMED {
            // A paste may not state its architecture, and its addresses may count from far above.
            let has_wide_steps = code.addresses.iter().all(|(address, _)| address % 16 == 0);
            let width = if is_regular || has_wide_steps { 16 } else { 8 };
            let first = code.addresses.first().filter(|_| code.is_fragment()).map_or(0, |it| it.0);
            let last = code.addresses.last().map(|(last, _)| last.saturating_add(width));
            code.resources.code_bytes = last.and_then(|last| last.checked_sub(first));
        }
        code
    }

    /// Whether it lacks the start or the end of its kernel. A kernel begins by loading the stack
    /// pointer, and ptxas ends it with a branch to itself and padding.
    fn is_fragment(&self) -> bool {
        let instructions = || self.lines.iter().filter(|line| line.kind == LineKind::Instruction);
        let has_start = match self.addresses.first() {
            Some(&(address, _)) if address > 8 => false,
            _ => instructions()
                .take(2)
                .any(|it| it.text.contains(" R1, ") && it.text.contains("c[0x0]")),
        };
        let is_ending =
            |line: &CodeLine| line.text.starts_with("BRA ") || line.text.starts_with("NOP");
        let has_end = instructions().next_back().is_some_and(is_ending)
            && instructions().any(|line| line.text.starts_with("EXIT"));
        !(has_start && has_end)
    }

    /// From sm_70 on, an instruction's top three bytes hold its stalls and scoreboards, which no
    /// text shows.
    fn second_word(&mut self, digits: &str, is_regular: bool) {
        let is_padding = self.lines.last().is_some_and(|line| line.text == "NOP");
        if let Some(bits) = digits.get(..6).filter(|_| is_regular && !is_padding) {
            self.schedule = Some(xxhash_rust::xxh3::xxh3_64_with_seed(
                bits.as_bytes(),
                self.schedule.unwrap_or(0),
            ));
        }
    }

    fn label(&mut self, label: &str) {
        if label.starts_with(".L") {
            self.lines.push(CodeLine::label(label));
        } else if label.trim_start_matches(".text.") != self.symbol {
            self.lines.push(CodeLine::heading(label));
        }
    }

    fn annotation(&mut self, text: &str) {
        let (word, rest) = lex::split_word(text);
        let line = match word {
            "//##" => {
                let file = lex::strings(rest).next().unwrap_or_default();
                let frame =
                    Location::new("", file, lex::number_after(rest, ", line ").unwrap_or(0));
                let inner = self.source.take().filter(|_| self.in_frames);
                self.source = Location::choose(inner.into_iter().chain(frame));
                self.in_frames = rest.contains("inlined at");
                CodeLine::new(LineKind::Debug, text)
            }
            ";" if rest.starts_with("Location ") => {
                self.source = Location::parse(&rest["Location ".len()..]);
                CodeLine::new(LineKind::Debug, text)
            }
            _ if word.starts_with("//") || word.starts_with(';') => CodeLine::comment(text),
            _ if word.starts_with("....") => return,
            ".sectioninfo" => {
                self.resources.registers =
                    self.resources.registers.or(lex::number_after(rest, "SHI_REGISTERS="));
                CodeLine::new(LineKind::Metadata, text)
            }
            ".type" | ".other" => {
                // `.other` comes second, and only kernels are marked in it.
                if rest.split(',').next() == Some(self.symbol) {
                    self.kind = if rest.contains("STO_CUDA_ENTRY") {
                        ItemKind::Kernel
                    } else {
                        ItemKind::Function
                    };
                }
                CodeLine::new(LineKind::Metadata, text)
            }
            ".headerflags" | ".sectionflags" | ".align" | ".global" | ".weak" | ".size" => {
                CodeLine::new(LineKind::Metadata, text)
            }
            _ => CodeLine::new(LineKind::Directive, text),
        };
        self.lines.push(line);
    }

    fn instruction(&mut self, text: &str, mut is_spill: bool) {
        let (code, mut rest) = text.split_once(';').unwrap_or((text, ""));
        let untagged = code.trim_ascii_end().strip_suffix("(*\"SpillRefill\"*)");
        is_spill |= untagged.is_some();
        let mut code = lex::collapse(untagged.unwrap_or(code));
        rest = skip_indent(rest);
        if !rest.starts_with("/* 0x") {
            // The brace that closes a dual issue, or something unknown.
            let extra = lex::split_comment(rest, |rest| matches!(rest, [b'/', b'/' | b'*', ..])).0;
            code.extend([" ", extra].into_iter().filter(|_| !extra.is_empty()));
        }
        let mut line = CodeLine::verbatim(LineKind::Instruction, code).at(&self.source);
        line.comment = is_spill.then(|| SPILL.into());
        if line.text.contains(['`', '(']) {
            mark_symbols(&mut line);
        }
        self.lines.push(line);
    }

    /// The section's functions, the one that it is named after first.
    pub fn finish(mut self, sections: &SassSections) -> Vec<Item> {
        let no_facts = FunctionFacts::default();
        let facts = sections.facts.get(self.symbol).unwrap_or(&no_facts);
        let is_fragment = self.symbol == UNNAMED && self.is_fragment();
        let implied = self.name_constants(sections);
        self.name_addresses();
        if !is_fragment {
            self.measure(sections, facts);
        }
        let mut whole = Item {
            implied,
            is_fragment,
            resources: self.resources,
            ..Item::new(self.kind, self.symbol)
        };
        (whole.lines, whole.schedule) = (self.lines, self.schedule);
        whole.demote_padding(|text| text == "NOP" || text.ends_with(':'));
        demote_final_loop(&mut whole.lines);
        let own_end =
            whole.lines.iter().skip(1).position(is_heading).map_or(whole.lines.len(), |at| at + 1);
        whole.lines.splice(own_end..own_end, facts.lines.iter().cloned());
        mark_labels(&mut whole.lines);
        whole.demote_unused_labels();
        split_functions(whole)
    }

    /// Writes the symbol for each use of the address bank, and returns the other banks that are
    /// read.
    fn name_constants(&mut self, sections: &SassSections) -> Vec<String> {
        let mut banks: Vec<String> = Vec::new();
        let slot = |offset: u64| {
            let symbol = sections.addresses.get(usize::try_from(offset / 8).ok()?)?;
            symbol.bytes().all(lex::is_word_byte).then_some((*symbol, offset % 8))
        };
        for at in (0..self.lines.len()).filter(|_| sections.is_complete) {
            let Some((before, after)) = self.lines[at].text.split_once("c[0x") else { continue };
            let Some((bank, index)) = after.split_once("][") else { continue };
            let start = before.len() + "c[0x][".len() + bank.len();
            let index = index.split(']').next().unwrap_or_default();
            let bank = format!(".nv.constant{bank}");
            let site = match lex::number(index).or((index == "RZ").then_some(0)) {
                Some(offset) => Some((at, start..start + index.len(), offset)),
                None => self.constant_in(index, at),
            };
            let named = site.and_then(|(at, range, offset)| Some((at, range, slot(offset)?)));
            match named.filter(|(at, ..)| bank == ADDRESS_BANK && self.lines[*at].marks.is_empty())
            {
                Some((at, range, (symbol, within))) => {
                    let line = &mut self.lines[at];
                    line.text.insert_str(
                        range.end,
                        &if within > 0 { format!("+{within}") } else { String::new() },
                    );
                    line.replace(range, symbol, MarkRole::Symbol);
                }
                None if !banks.contains(&bank) => banks.push(bank),
                None => {}
            }
        }
        banks
    }

    /// The line, place and value of the number that `register` is sure to hold at line `at`.
    fn constant_in(&self, register: &str, at: usize) -> Option<(usize, Range<usize>, u64)> {
        let mentions = |line: &CodeLine| {
            lex::words(&line.text, Language::Sass).any(|word| word.text == register)
        };
        let mut earlier =
            (0..at).rev().filter(|&at| self.lines[at].kind.is_compared()).take(LOOK_BACK);
        let at = earlier
            .find(|&at| self.lines[at].kind == LineKind::Label || mentions(&self.lines[at]))?;
        let text = &self.lines[at].text;
        let value = text.strip_prefix("MOV ")?.strip_prefix(register)?.strip_prefix(", ")?;
        Some((at, text.len() - value.len()..text.len(), lex::number(value)?))
    }

    /// Replaces the addresses of branches, calls and returns by labels.
    fn name_addresses(&mut self) {
        const JUMPS: [&str; 12] = [
            "BRA", "BSSY", "CALL", "LEPC", "JMP", "SSY", "CAL", "PBK", "PCNT", "PRET", "PEXIT",
            "WARPSYNC",
        ];
        let mut uses = Vec::new();
        for (nth, &(address, at)) in self.addresses.iter().enumerate() {
            let opcode = split_instruction(&self.lines[at].text).1;
            let family = opcode.split('.').next().unwrap_or(opcode);
            if JUMPS.contains(&family) && !opcode.contains(".ABS") && opcode != "WARPSYNC" {
                uses.extend(last_number(&self.lines[at].text).map(|target| (at, target)));
            }
            // A call is given its return address as a number, at times relative to a `LEPC`.
            let earlier = self.addresses[..nth].iter().rev().take(LOOK_BACK);
            let later = self.addresses[nth + 1..].iter().take(8);
            match (family, self.addresses.get(nth + 1)) {
                ("CALL", Some(&(next, _))) => uses.extend(self.move_of(next, earlier)),
                ("LEPC", _) => uses.extend(self.move_of(address, later)),
                _ => {}
            }
        }
        let mut labels: FxHashMap<usize, String> = FxHashMap::default();
        for (at, (range, target)) in uses {
            let Ok(nth) = self.addresses.binary_search_by_key(&target, |&(address, _)| address)
            else {
                continue;
            };
            let place = self.addresses[nth].1;
            let earlier = self.lines[..place].iter().rfind(|line| line.kind.is_compared());
            let label = match earlier.filter(|line| line.kind == LineKind::Label) {
                Some(line) => line.text.trim_end_matches(':').to_owned(),
                None => labels.entry(place).or_insert_with(|| format!(".L_{target:x}")).clone(),
            };
            if self.lines[at].marks.is_empty() {
                self.lines[at].replace(range, &label, MarkRole::Local(LocalClass::LABEL));
            }
        }
        let lines = std::mem::take(&mut self.lines);
        self.lines.reserve(lines.len() + labels.len());
        for (at, line) in lines.into_iter().enumerate() {
            self.lines.extend(labels.get(&at).map(|label| CodeLine::label(label)));
            self.lines.push(line);
        }
    }

    /// The first of `instructions` that moves `value` into a register, and where it has the number.
    fn move_of<'i>(
        &self,
        value: u64,
        mut instructions: impl Iterator<Item = &'i (u64, usize)>,
    ) -> Option<(usize, (Range<usize>, u64))> {
        instructions.find_map(|&(_, at)| {
            let text = &self.lines[at].text;
            let number = last_number(text).filter(|&(_, number)| {
                number == value && split_instruction(text).1.contains("MOV")
            });
            Some((at, number?))
        })
    }

    /// Fills in the figures that the listing does not state but the code shows.
    fn measure(&mut self, sections: &SassSections, facts: &FunctionFacts) {
        let (mut stored, mut loaded, mut barriers) = (0, 0, 0);
        let (mut frame, mut has_called, mut uses_local, mut is_own) = (None, false, false, true);
        for line in &self.lines[1..] {
            is_own &= !is_heading(line);
            let (_, opcode, operands) = split_instruction(&line.text);
            let is_spill = is_own && line.comment.as_deref() == Some(SPILL);
            let bytes = || if is_spill { sass_access_bits(opcode) / 8 } else { 0 };
            match opcode.split('.').next().unwrap_or(opcode) {
                "STL" => (stored, uses_local) = (stored + bytes(), true),
                "LDL" => (loaded, uses_local) = (loaded + bytes(), true),
                "BAR" => {
                    let id = operands.split(',').next().and_then(lex::number);
                    barriers = barriers.max(id.map_or(16, |id| id.saturating_add(1)));
                }
                "CALL" | "CAL" => has_called = true,
                _ if is_own && !has_called && frame.is_none() => frame = frame_size(operands),
                _ => {}
            }
        }
        let resources = &mut self.resources;
        resources.stack_bytes = resources.stack_bytes.or(frame).or(Some(0));
        resources.named_barriers = resources.named_barriers.or(Some(barriers));
        if sections.tags_spills && !sections.is_complete || facts.annotates_spills || !uses_local {
            (resources.spill_store_bytes, resources.spill_load_bytes) =
                (Some(stored), Some(loaded));
        }
        if sections.is_complete {
            let arch = sections.arch.as_deref();
            resources.shared_bytes = Some(nv_info::static_shared_bytes(
                facts.shared_section_bytes,
                arch,
                sections.is_linked,
            ));
            resources.constant_bytes = Some(sections.constant_bytes + facts.constant_bytes);
            resources.parameter_bytes.get_or_insert(0);
        }
    }
}

/// Like `trim_ascii`, but quick on the long runs of spaces that fill half of a listing.
fn skip_indent(mut line: &str) -> &str {
    while let Some(rest) = line.strip_prefix("        ") {
        line = rest;
    }
    line.trim_ascii()
}

/// How far `R1, R1, -0x80` moves the stack pointer down.
fn frame_size(operands: &str) -> Option<u64> {
    let rest =
        operands.strip_prefix("R1, R1, ").or_else(|| operands.strip_prefix("R1, PT, PT, R1, "))?;
    let amount = rest.split(',').next()?;
    match amount.strip_prefix('-') {
        Some(size) => lex::number(size),
        None => (1u64 << 32).checked_sub(lex::number(amount)?).filter(|&size| size < 1 << 31),
    }
}

fn last_number(text: &str) -> Option<(Range<usize>, u64)> {
    let text = text.trim_end_matches([' ', '}']);
    let word = text.rsplit(' ').next()?;
    Some((text.len() - word.len()..text.len(), lex::hex(word.strip_prefix("0x")?)?))
}
