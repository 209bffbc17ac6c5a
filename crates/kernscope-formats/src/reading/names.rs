//! From the names in other tools' files to nodes and sites.

use kernscope_profile::{Builder, ELLIPSIS, Identity, Kind, Node, Stats};
use kernscope_site::demangle::{demangle, sycl_kernel};
use kernscope_site::{Doubt, Frame, Site};

pub use kernscope_profile::recording::label_text;
pub use kernscope_site::kokkos_functor;

/// A node that is known by its label.
pub fn labelled(kind: Kind, label: &str, runtime: Option<&str>) -> Identity {
    let runtime = runtime.map(str::to_owned);
    Identity { kind, name: label.to_owned(), runtime, ..Identity::default() }
}

/// A kernel that is known by its symbol, mangled or not.
pub fn kernel(symbol: &str, runtime: Option<&str>) -> Identity {
    // AMD's tools name the kernel's descriptor.
    let symbol = symbol.trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
    if let Some(start) = symbol.strip_suffix(ELLIPSIS).or(symbol.strip_suffix("...")) {
        return labelled(Kind::Kernel, &format!("{start}{ELLIPSIS}"), runtime);
    }
    let name = demangle(symbol);
    if let Some(kernel) = sycl_kernel(&name) {
        return Identity { is_symbol: true, ..labelled(Kind::Kernel, kernel, runtime) };
    }
    // A tool may have put a label in the symbol's place, and a label is never shortened.
    let is_symbol = name.ends_with([')', '>']) && name.contains(['(', '<']);
    Identity { is_symbol, ..labelled(Kind::Kernel, &name, runtime) }
}

/// A call into a GPU runtime, without the version in `cudaMalloc_v3020` or `cuMemAlloc_v2`.
pub fn api(name: &str, runtime: Option<&str>) -> Identity {
    let is_version = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let plain = name.rsplit_once("_v").filter(|(_, version)| is_version(version));
    labelled(Kind::Api, plain.map_or(name, |(plain, _)| plain), runtime)
}

/// What PyTorch calls each step of a run, before the step's number.
pub const STEP: &str = "ProfilerStep";

/// A range, without the counter that PyTorch makes each one unique with.
pub fn range(label: &str, runtime: Option<&str>) -> Identity {
    let mut identity = numbered_range(label, runtime);
    drop_step_number(&mut identity);
    identity
}

/// Makes a step one of all the steps.
pub fn drop_step_number(range: &mut Identity) {
    if range.name.strip_prefix(STEP).is_some_and(|number| number.starts_with('#')) {
        range.name.truncate(STEP.len());
    }
}

/// Like [`range`], for a timeline, which drops a step's number unless that step is asked for.
pub fn numbered_range(label: &str, runtime: Option<&str>) -> Identity {
    let counters = [", seq = ", ", op_id = "].iter().filter_map(|counter| label.find(counter));
    let label = &label[..counters.min().unwrap_or(label.len())];
    labelled(Kind::Region, label, runtime)
}

/// A row of a table that lists kernels and copies together, with the copies in brackets.
pub fn kernel_or_copy(name: &str, runtime: Option<&str>) -> Identity {
    match name.strip_prefix('[').filter(|rest| rest.ends_with([']', ELLIPSIS])) {
        Some(_) => labelled(Kind::Copy, name, runtime),
        None => kernel(name, runtime),
    }
}

/// Whether `name` is spelt like a function of CUDA, HIP, HSA, NCCL or MPI.
pub fn is_api(name: &str) -> bool {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let opens_with = |prefix: &&str| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    is_word
        && !name.contains("Kernel_")
        && (["cuda", "cu", "hip", "__hip", "nccl", "MPI_"].iter().any(opens_with)
            || name.starts_with("hsa_"))
}

/// Whether `name` is one of those that AMD's runtimes give to copies and fills.
pub fn is_runtimes_copy(name: &str) -> bool {
    ["MEMORY_COPY_", "CopyHostTo", "CopyDeviceTo", "async-copy", "FillBuffer", "hcMemcpy"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether a piece of a device's work is a copy or a fill, going by a name such as `Memcpy HtoD`.
/// A kernel may be called `memcpy_kernel` or `MemsetRows(int*)`.
pub fn is_copy(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let rest = lower.trim_start_matches('[').trim_start_matches("cuda ");
    let rest = rest.strip_prefix("memcpy").or(rest.strip_prefix("memset"));
    let directions = [" ", "]", "h2", "d2", "p2", "hto", "dto", "pto", "other"];
    is_runtimes_copy(name)
        || rest.is_some_and(|rest| {
            rest.is_empty() || directions.iter().any(|start| rest.starts_with(start))
        })
}

/// Adds `node`. A kernel with no stack gets what its own name or its region's says of its site.
pub fn add_with_implied_site(builder: &mut Builder, mut node: Node) -> u32 {
    let Identity { kind, name, parent, stack, .. } = &mut node.identity;
    if *kind == Kind::Kernel && stack.is_none() {
        let region = parent.map(|parent| &builder.profile.nodes[parent as usize].identity.name);
        let of_region = region.and_then(|label| Site::from_label(label)).map(|site| {
            let Site { file, line, function, .. } = site;
            Frame { file, line, function, doubt: Some(Doubt::Enclosing), ..Frame::default() }
        });
        *stack = builder.stack(of_region.or_else(|| Frame::in_kernel_name(name)));
    }
    builder.add(node)
}

/// The statistics of a source that gives only a count and a sum.
pub fn totals(calls: Option<u64>, total_ns: u64) -> Stats {
    Stats { count: calls, total_ns, ..Stats::EMPTY }
}
