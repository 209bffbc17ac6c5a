//! Warns where "same" rests on a listing that leaves out what the code refers to.

use super::Pair;
use crate::model::{Item, LocalClass, MarkRole};
use crate::{Function, Language, lex};

const NO_CONSTANTS: &str = "These listings hold code only, so a change in the strings or constant \
    tables that it reads would not show. Compare the binaries, or the full output of nvdisasm.";
const NO_DATA: &str = "Listings from objdump hold code only, so a change in the strings, constant \
    tables or other data that it uses would not show. Compare the binaries.";
const ADDRESSES: &str = "Julia's heap addresses were ignored. The objects behind them are not in the \
    listing, so a change there would not show; the typed IR names them.";

pub fn warnings(kernels: &[Pair]) -> Vec<String> {
    let same = || kernels.iter().filter(|pair| !pair.verdict.is_difference());
    let mut sides: [Vec<Function>; 2] = [
        same().filter_map(|pair| pair.before).collect(),
        same().filter_map(|pair| pair.after).collect(),
    ];
    sides.iter_mut().for_each(|side| side.sort_by_key(|kernel| kernel.module));
    // One walk for each module, as its kernels may share most of what they use.
    let by_module = sides.iter().flat_map(|side| side.chunk_by(|a, b| a.module == b.module));
    let used: Vec<&Item> = (by_module.flat_map(|kernels| {
        let module = kernels[0].module();
        let starts: Vec<u32> = kernels.iter().map(|kernel| kernel.index).collect();
        module.reach(&starts, |_| false).into_iter().map(|index| module.item(index))
    }))
    .collect();
    // The Julia package, which gives the call graph, has compared the objects itself.
    let is_from_package = || sides[1].iter().any(|kernel| kernel.method_number().is_some());
    let found = [
        (sides.iter().flatten().any(reads_unlisted_constants), NO_CONSTANTS),
        (used.iter().any(|item| item.lacks_data), NO_DATA),
        (used.iter().any(|item| has_addresses(item)) && !is_from_package(), ADDRESSES),
    ];
    found.into_iter().filter(|&(is_found, _)| is_found).map(|(_, text)| text.to_owned()).collect()
}

fn reads_unlisted_constants(kernel: &Function) -> bool {
    kernel.language() == Language::Sass
        && kernel.item().resources.constant_bytes.is_none()
        && (kernel.item().instructions())
            .any(|line| lex::contains_any(&line.text, &["c[0x3]", "c[0x4]", "c[0x2]", "@lo("]))
}

fn has_addresses(item: &Item) -> bool {
    item.compared().any(|line| {
        // Julia 1.12 gives each object a numbered name, which says no more than an address.
        line.text.contains("jl_global#")
            || line.marks.iter().any(|mark| mark.role == MarkRole::Local(LocalClass::ADDRESS))
    })
}
