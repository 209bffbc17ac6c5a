//! Writes x86-64 instructions, with names for the addresses in them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind, Register,
    SymbolResolver, SymbolResult,
};
use kernscope_site::debuginfo::Extent;
use object::{Object, ObjectKind};

use super::data::JumpTable;
use super::{Draft, Excerpter};

/// The names of the addresses in the instruction that is being written.
#[derive(Clone, Default)]
struct AddressNames(Rc<RefCell<Vec<(u64, String)>>>);

impl SymbolResolver for AddressNames {
    fn symbol(
        &mut self,
        _: &Instruction,
        _: u32,
        _: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let names = self.0.borrow();
        let (_, name) = names.iter().find(|(named, _)| *named == address)?;
        Some(SymbolResult::with_string(address, name.clone()))
    }
}

fn formatter(names: AddressNames) -> GasFormatter {
    let mut formatter = GasFormatter::with_options(Some(Box::new(names)), None);
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_show_branch_size(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_space_after_operand_separator(true);
    formatter
}

impl<'files> Excerpter<'files> {
    pub(super) fn write_x86_64(
        &self,
        function: Extent<'files>,
        bytes: &[u8],
        draft: &mut Draft<'files>,
    ) {
        let decoder = Decoder::with_ip(64, bytes, function.start, DecoderOptions::NONE);
        let instructions: Vec<Instruction> = decoder.into_iter().collect();
        let used = || instructions.iter().flat_map(|instruction| self.addresses(instruction));
        let mut taken: Vec<u64> = used().map(|(address, _)| address).collect();
        taken.sort_unstable();

        let is_start =
            |address: &u64| instructions.binary_search_by_key(address, Instruction::ip).is_ok();
        let tables = used().filter(|&(_, size)| size.is_none_or(|size| size == 8));
        let tables = tables.filter_map(|(address, _)| {
            let next = taken.get(taken.partition_point(|&it| it <= address)).copied();
            Some((address, self.data.jump_table(address, next, is_start)?))
        });
        let tables: BTreeMap<u64, JumpTable> = tables.collect();
        let inside = taken.iter().filter(|&&it| it != function.start && is_start(&it));
        let targets = inside.chain(tables.values().flat_map(|table| &table.targets));
        let labels = draft.new_labels(targets.copied());
        for (&address, table) in &tables {
            draft.add_table(address, table, &labels);
        }

        let names = AddressNames::default();
        let (mut formatter, mut last_line) = (formatter(names.clone()), None);
        for instruction in &instructions {
            self.write_place(instruction.ip(), &labels, &mut last_line, draft);
            let name = |(address, size)| {
                Some((
                    address,
                    labels.get(&address).cloned().or_else(|| self.name(address, size, draft))?,
                ))
            };
            *names.0.borrow_mut() = self.addresses(instruction).filter_map(name).collect();
            draft.code.push('\t');
            match instruction.is_invalid() {
                // What a later processor added must still differ when it changes.
                true => {
                    let unknown =
                        &bytes[(instruction.ip() - function.start) as usize..][..instruction.len()];
                    let unknown: Vec<String> =
                        unknown.iter().map(|byte| format!("{byte:#04x}")).collect();
                    draft.code += &format!(".byte {}", unknown.join(", "));
                }
                false => formatter.format(instruction, &mut draft.code),
            }
            draft.code.push('\n');
        }
    }

    /// The addresses that an instruction may use, each with the bytes that it reads there, if known.
    fn addresses(&self, instruction: &Instruction) -> impl Iterator<Item = (u64, Option<usize>)> {
        // Only a program that is not position-independent has addresses among its plain numbers.
        let is_fixed = self.image.elf().kind() == ObjectKind::Executable;
        let size = Some(instruction.memory_size().size()).filter(|&size| size > 0);
        (0..instruction.op_count()).filter_map(move |operand| match instruction.op_kind(operand) {
            OpKind::NearBranch64 => Some((instruction.near_branch64(), None)),
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                Some((instruction.ip_rel_memory_address(), size))
            }
            OpKind::Memory if is_fixed => {
                let is_indexed = instruction.memory_base() != Register::None
                    || instruction.memory_index() != Register::None;
                Some((instruction.memory_displacement64(), size.filter(|_| !is_indexed)))
            }
            OpKind::Immediate32 | OpKind::Immediate32to64 if is_fixed && is_move(instruction) => {
                Some((instruction.immediate(operand), None))
            }
            _ => None,
        })
    }
}

fn is_move(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Push | Mnemonic::Cmp | Mnemonic::Add)
}

impl Draft<'_> {
    fn add_table(&mut self, address: u64, table: &JumpTable, labels: &BTreeMap<u64, String>) {
        let name = format!(".LJ{}", self.names.len());
        let _ = writeln!(self.constants, "{name}:");
        for label in table.targets.iter().map(|target| &labels[target]) {
            let _ = match table.is_relative {
                true => writeln!(self.constants, "\t.long {label}-{name}"),
                false => writeln!(self.constants, "\t.quad {label}"),
            };
        }
        self.names.insert(address, name);
    }
}
