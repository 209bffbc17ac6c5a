//! Puts the code of each kernel into the profile, while the program's files are still there.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use kernscope_code::excerpt::Excerpter;
use kernscope_profile::code::{CODE_EXTENSION, Code, CodeList, KeptModule};
use kernscope_profile::named::Clock;
use kernscope_profile::{Kind, Node, Profile, Runtime};
use kernscope_site::debuginfo::Symbolizer;
use kernscope_site::{Frame, Rules};
use object::{Object, ObjectSymbol};

/// The busiest kernels come first, until this much is kept. A listing takes time to write, too.
const MOST_DEVICE_BYTES: usize = 64 << 20;
const MOST_HOST_BYTES: usize = 8 << 20;

/// `folder` has the modules that the program handed to its devices.
pub fn keep(profile: &mut Profile, folder: &Path, symbolizer: &mut Symbolizer) {
    let mut busiest: Vec<usize> = (0..profile.nodes.len()).collect();
    busiest.retain(|&at| matches!(profile.nodes[at].identity.kind, Kind::Kernel | Kind::Nested));
    busiest.sort_by_key(|&at| Reverse(Clock::of(&profile.nodes[at]).1.total_ns));
    let (on_device, on_host): (Vec<usize>, _) =
        busiest.into_iter().partition(|&at| profile.nodes[at].measured.device.is_some());
    keep_modules(profile, &on_device, folder);
    keep_functions(profile, &on_host, symbolizer);
}

fn keep_modules(profile: &mut Profile, kernels: &[usize], folder: &Path) {
    let unplaced = profile
        .nodes
        .iter()
        .flat_map(|node| node.code.iter())
        .filter(|code| code.module.is_empty());
    let homes = homes(folder, unplaced.map(|code| code.symbol.clone()).collect());
    let mut room = MOST_DEVICE_BYTES;
    for &at in kernels {
        for code in std::mem::take(&mut profile.nodes[at].code).iter() {
            let modules = match code.module.is_empty() {
                true => homes.get(&code.symbol).cloned().unwrap_or_default(),
                false => vec![code.module.clone()],
            };
            for module in modules {
                if !profile.code.contains_key(&module)
                    && let Ok(bytes) = fs::read(folder.join(&module).with_extension(CODE_EXTENSION))
                    && let Some(left) = room.checked_sub(bytes.len())
                {
                    room = left;
                    profile.code.insert(module.clone(), KeptModule(bytes));
                }
                profile.nodes[at].add_code(&CodeList::from_iter([Code { module, ..code.clone() }]));
            }
        }
    }
}

/// The modules that define each of `symbols`.
fn homes(folder: &Path, symbols: HashSet<String>) -> BTreeMap<String, Vec<String>> {
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_module =
        |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == CODE_EXTENSION);
    for path in paths.filter(is_module).filter(|_| !symbols.is_empty()) {
        let bytes = fs::read(&path).unwrap_or_default();
        let Ok(elf) = object::File::parse(&bytes[..]) else { continue };
        let defined = elf.symbols().filter(|it| !it.is_undefined()).filter_map(|it| it.name().ok());
        for symbol in defined.filter(|&name| symbols.contains(name)) {
            let key = path.file_stem().unwrap_or_default().to_string_lossy();
            homes.entry(symbol.into()).or_default().push(key.into());
        }
    }
    homes.values_mut().for_each(|modules| modules.sort());
    homes
}

fn keep_functions(profile: &mut Profile, kernels: &[usize], symbolizer: &mut Symbolizer) {
    let rules = Rules::new(&profile.patterns).unwrap_or_default();
    let mut excerpters: HashMap<String, Option<Excerpter>> = HashMap::new();
    let mut made: HashMap<(String, u64), Option<CodeList>> = HashMap::new();
    let mut kept_bytes = 0;
    let mut addresses = HashMap::new();
    for &at in kernels {
        let kernel = &profile.nodes[at];
        let known = addresses.entry((kernel.identity.stack, kernel.identity.runtime.clone()));
        let found = known.or_insert_with(|| address_in_code(profile, kernel, &rules));
        let Some((path, address)) = found.clone() else { continue };
        let open = || Excerpter::new(symbolizer.image(&path)?);
        let Some(excerpter) = excerpters.entry(path.clone()).or_insert_with(open) else { continue };
        let Some(function) = excerpter.image().function_at(address) else { continue };
        let code = made.entry((path, function.start)).or_insert_with(|| {
            let excerpt = (kept_bytes < MOST_HOST_BYTES).then(|| excerpter.excerpt(function))??;
            kept_bytes += excerpt.listing.len();
            let listing = KeptModule(excerpt.listing.into_bytes());
            let module = listing.key();
            profile.code.insert(module.clone(), listing);
            Some(CodeList::from_iter([Code {
                module,
                symbol: excerpt.symbol,
                built_with: excerpter.image().producer_at(function.start),
                fingerprint: Some(format!("{:016x}", excerpt.fingerprint)),
                is_partial: excerpt.is_partial,
            }]))
        });
        code.iter().for_each(|code| profile.nodes[at].add_code(code));
    }
}

/// A module, and an address in the function that holds a host kernel's loop.
fn address_in_code(profile: &Profile, kernel: &Node, rules: &Rules) -> Option<(String, u64)> {
    let stack = profile.stack_of(kernel);
    let is_loop = |frame: &&&Frame| frame.function.as_deref().is_some_and(Runtime::is_loop);
    let frame = match Runtime::of(&kernel.identity).has_outlined_kernels {
        true => stack.first().copied().filter(|it| !it.is_in_runtime()),
        false => stack.iter().find(is_loop).copied().or_else(|| rules.launching_frame(&stack)),
    }?;
    Some((frame.module.clone()?, frame.offset?))
}
