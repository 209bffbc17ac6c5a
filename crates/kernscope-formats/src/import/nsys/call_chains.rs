//! The stacks of `--cudabacktrace` and of samples, which have symbols and modules but no lines.

use std::collections::{BTreeMap, HashMap, HashSet};

use kernscope_site::{Frame, base_name};

use crate::reading::database::Database;
use crate::reading::{Cause, names};

const CUDA_LIBRARIES: [&str; 4] = ["libcuda", "libcupti", "libToolsInjection", "libnvToolsExt"];

/// The stacks in a table that has a row for each of their frames.
pub struct ChainTable {
    /// By id: each depth, and its index in `frames`, innermost first.
    pub chains: BTreeMap<i64, Vec<(Option<u32>, u32)>>,
    frames: Vec<Frame>,
}

impl ChainTable {
    /// `kernels` are the kernels' names. Each has a stub of its name on the host, which is no site.
    pub fn read<'a>(
        database: &Database,
        table: &'static str,
        strings: &HashMap<i64, String>,
        kernels: impl Iterator<Item = &'a str>,
        is_wanted: impl Fn(i64) -> bool,
    ) -> Result<Self, Cause> {
        let stubs: HashSet<_> =
            kernels.filter_map(|name| Frame::of_symbol(name).function).collect();
        let (mut frames, mut indices) = (Vec::new(), HashMap::new());
        let mut chains: BTreeMap<i64, Vec<_>> = BTreeMap::new();
        database.scan(
            table,
            &["id", "symbol", "module", "unresolved", "stackDepth"],
            |record| {
                let id = record.integer("id").unwrap_or(0);
                if !is_wanted(id) {
                    return Ok(());
                }
                let symbol = record
                    .integer::<i64>("symbol")
                    .filter(|_| record.integer("unresolved") != Some(1));
                let key = [symbol, record.integer("module")];
                let index = *indices.entry(key).or_insert_with(|| {
                    let [symbol, module] = key.map(|id| strings.get(&id?));
                    frames.push(frame(symbol, module, &stubs));
                    frames.len() as u32 - 1
                });
                chains.entry(id).or_default().push((record.integer("stackDepth"), index));
                Ok(())
            },
        )?;
        for chain in chains.values_mut() {
            chain.sort_by_key(|level| level.0);
            chain.dedup_by_key(|level| level.0);
        }
        // No frame has a line here, so a stripped library is told by the symbols that it lacks.
        let unnamed = frames.iter().filter(|it| it.function.is_none() && !it.in_program);
        let stripped: HashSet<_> = unnamed.map(|frame| frame.module.clone()).collect();
        frames.iter_mut().for_each(|frame| frame.foreign = stripped.contains(&frame.module));
        Ok(ChainTable { chains, frames })
    }

    /// The frames of one of its chains.
    pub fn frames(&self, chain: &[(Option<u32>, u32)]) -> Vec<Frame> {
        chain.iter().map(|level| self.frames[level.1 as usize].clone()).collect()
    }
}

/// By id, innermost frame first.
pub struct CallChains(HashMap<i64, Vec<Frame>>);

impl CallChains {
    /// See [`ChainTable::read`].
    pub fn read<'a>(
        database: &Database,
        strings: &HashMap<i64, String>,
        kernels: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Cause> {
        let table = ChainTable::read(database, "CUDA_CALLCHAINS", strings, kernels, |_| true)?;
        Ok(CallChains(table.chains.iter().map(|(&id, chain)| (id, table.frames(chain))).collect()))
    }

    /// The chain of this id, if `function` is on it.
    pub fn of_call(&self, id: i64, function: &str) -> Option<&Vec<Frame>> {
        let is_call =
            |frame: &Frame| frame.function.as_ref().is_some_and(|it| it.starts_with(function));
        self.0.get(&id).filter(|chain| chain.iter().any(is_call))
    }

    /// What to add to a call's id to get its chain's. Version 2022.2 counts the two from 0 and 1.
    pub fn shift(&self, calls: &[(i64, &str)]) -> i64 {
        let matches = |shift: i64| {
            calls
                .iter()
                .filter_map(|&(id, name)| self.of_call(id.saturating_add(shift), name))
                .count()
        };
        (matches(1) > matches(0)).into()
    }
}

fn frame(symbol: Option<&String>, module: Option<&String>, stubs: &HashSet<String>) -> Frame {
    // Such as `[kernel.kallsyms]`, `[vdso]` and `[Max depth]`, none of which is the program's.
    if module.is_some_and(|name| name.starts_with('[')) {
        return Frame::default();
    }
    let mut frame = symbol.map(|symbol| Frame::of_symbol(symbol)).unwrap_or_default();
    let file = module.map_or("", |path| base_name(path));
    frame.wrapper |= CUDA_LIBRARIES.iter().any(|library| file.starts_with(library))
        || frame.function.as_ref().is_some_and(|name| {
            names::is_api(name)
                || stubs.contains(name)
                || name.contains("__device_stub")
                || name.starts_with("__cuda")
        });
    Frame { module: module.cloned(), in_program: !file.contains(".so"), ..frame }
}
