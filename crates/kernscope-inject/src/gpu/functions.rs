//! What each function of a GPU runtime's API means to the recorder.
//!
//! That is read from the function's name, which holds for versions yet to come, and only once:
//! from then on the runtime's number for the function is an index.

use std::sync::OnceLock;

use kernscope_record::hooks::{Category, Kind, Starts};
use memchr::memmem;

use super::memory_calls::MemoryCall;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A query that frameworks make by the million. It is not recorded.
    Trivial,
    /// Gets or frees memory. This and the next follow `Trivial`, so that one test sets all three aside.
    Memory,
    /// May destroy a context, and its records and memory with it.
    Teardown,
    /// Starts a kernel or a graph.
    Launch,
    /// Queues a copy or a set.
    Transfer,
    /// A copy that returns when the device has caught up.
    BlockingTransfer,
    /// Succeeds when the device has caught up.
    Wait,
    /// Makes a graph whose nodes are copies of another's.
    CopyGraph,
    StartProfiling,
    StopProfiling,
    Other,
}

/// How trivial functions begin, after their `cu`, `cuda` or `hip`. Queries that can take long, such
/// as `cudaGetDeviceProperties` and those that load a module, are not among them.
const TRIVIAL_FAMILIES: [&str; 19] = [
    "CtxGet",
    "CtxPopCurrent",
    "CtxPushCurrent",
    "CtxSetCurrent",
    "DeviceGetAttribute",
    "DeviceGetMemPool",
    "DevicePrimaryCtxGetState",
    "GetDriverEntryPoint",
    "GetError",
    "GetLastError",
    "GetProcAddress",
    "KernelGetAttribute",
    "KernelGetName",
    "Occupancy",
    "PeekAtLastError",
    "PointerGetAttribute",
    "StreamGet",
    "StreamIsCapturing",
    "ThreadExchangeStreamCaptureMode",
];

impl Purpose {
    fn of(name: &str) -> Purpose {
        let stem = name.trim_start_matches(|letter: char| !letter.is_ascii_uppercase());
        let has = |word| stem.contains(word);
        match stem {
            "GetDevice" | "GetDeviceCount" | "GetKernel" => Purpose::Trivial,
            _ if TRIVIAL_FAMILIES.iter().any(|it| stem.starts_with(it)) => Purpose::Trivial,
            // What nvcc's generated code calls, at start-up and around each launch.
            _ if name.starts_with("__") && !has("Launch") => Purpose::Trivial,
            "ProfilerStart" => Purpose::StartProfiling,
            "ProfilerStop" => Purpose::StopProfiling,
            "DeviceReset" | "ThreadExit" => Purpose::Teardown,
            "DevicePrimaryCtxRelease" | "DevicePrimaryCtxReset" => Purpose::Teardown,
            _ if stem.ends_with("CtxDestroy") => Purpose::Teardown,
            _ if MemoryCall::of(name.as_bytes()).is_some() => Purpose::Memory,
            _ if has("Launch") && !has("HostFunc") => Purpose::Launch,
            _ if has("GraphInstantiate") || has("GraphClone") => Purpose::CopyGraph,
            "GraphUpload" => Purpose::Transfer,
            _ if has("Graph") => Purpose::Other,
            _ if has("Memcpy") && !has("Async") => Purpose::BlockingTransfer,
            _ if has("Memcpy") || has("Memset") => Purpose::Transfer,
            _ if has("Synchronize") || stem == "StreamQuery" => Purpose::Wait,
            _ => Purpose::Other,
        }
    }

    /// Whether the device may report work under the call's correlation id.
    #[inline(always)]
    pub fn gives_work(self) -> bool {
        use Purpose::*;
        matches!(self, Launch | Transfer | BlockingTransfer | CopyGraph)
    }

    #[inline(always)]
    pub fn waits(self) -> bool {
        matches!(self, Purpose::Wait | Purpose::BlockingTransfer)
    }
}

/// The category of a runtime's calls.
pub const fn calls_of(runtime: &'static str) -> Category {
    Category { starts: Some(starts), ..Category::new(runtime, "call", Kind::Api) }
}

fn starts(function: &[u8]) -> Starts {
    match str::from_utf8(function) {
        Ok(name) if Purpose::of(name) != Purpose::Launch => Starts::Nothing,
        Ok(name) if name.contains("Graph") || name.contains("Multi") => Starts::Graph,
        Ok(_) => Starts::Kernel,
        Err(_) => Starts::Nothing,
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ApiFunction {
    /// As programs spell it: `cuMemcpyHtoD` for `cuMemcpyHtoD_v2_ptds`, and `cudaLaunchKernel` for
    /// the `__cudaLaunchKernel_v13000` that `<<<>>>` has become.
    pub name: &'static [u8],
    pub purpose: Purpose,
}

impl ApiFunction {
    pub fn named(symbol: &'static [u8]) -> ApiFunction {
        let suffixes = [&b"_v"[..], b"_pt", b"_spt"];
        let suffix = suffixes.into_iter().filter_map(|start| memmem::find(symbol, start)).min();
        let name = &symbol[..suffix.unwrap_or(symbol.len())];
        ApiFunction {
            name: name.strip_prefix(b"__").unwrap_or(name),
            purpose: str::from_utf8(name).map_or(Purpose::Other, Purpose::of),
        }
    }
}

/// More than twice the functions of any of these APIs.
pub const MOST_FUNCTIONS: u32 = 2048;

/// One API's functions, by the runtime's number for each.
pub struct Functions([OnceLock<ApiFunction>; MOST_FUNCTIONS as usize]);

impl Functions {
    pub const fn new() -> Self {
        Functions([const { OnceLock::new() }; MOST_FUNCTIONS as usize])
    }

    /// Asks for the symbol only the first time. CUPTI's number 0 stands for no one function.
    #[inline(always)]
    pub fn get(&self, id: u32, symbol: impl FnOnce() -> &'static [u8]) -> ApiFunction {
        match self.0.get(id as usize).filter(|_| id > 0) {
            Some(known) => *known.get_or_init(|| ApiFunction::named(symbol())),
            None => ApiFunction::named(symbol()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    use super::*;

    /// The plain names of all functions in CUDA 13's tables that have this purpose.
    fn in_cuda(purpose: Purpose) -> String {
        let folder = crate::header_check::python_packages().join("nvidia/cu13/include");
        let headers = ["cupti_driver_cbid.h", "cupti_runtime_cbid.h"]
            .map(|name| &*fs::read_to_string(folder.join(name)).unwrap().leak());
        let lines = headers.iter().flat_map(|header| header.lines());
        let symbols = lines.filter_map(|line| line.split_once("_TRACE_CBID_")?.1.split(' ').next());
        let functions = symbols.map(|symbol| ApiFunction::named(symbol.as_bytes()));
        let names: BTreeSet<_> = functions
            .filter(|function| function.purpose == purpose)
            .map(|function| str::from_utf8(function.name).unwrap())
            .collect();
        Vec::from_iter(names).join(" ")
    }

    #[test]
    fn exactly_these_of_cudas_functions_launch_or_destroy_a_context() {
        assert_eq!(
            in_cuda(Purpose::Launch),
            "cuGraphLaunch cuLaunch cuLaunchCooperativeKernel cuLaunchCooperativeKernelMultiDevice \
             cuLaunchGrid cuLaunchGridAsync cuLaunchKernel cuLaunchKernelEx cudaGraphLaunch \
             cudaLaunch cudaLaunchCooperativeKernel cudaLaunchCooperativeKernelMultiDevice \
             cudaLaunchKernel cudaLaunchKernelExC"
        );
        assert_eq!(
            in_cuda(Purpose::Teardown),
            "cuCtxDestroy cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset cuGreenCtxDestroy \
             cudaDeviceReset cudaExecutionCtxDestroy cudaThreadExit"
        );
    }

    #[test]
    fn queries_that_can_be_slow_are_recorded() {
        let trivial = in_cuda(Purpose::Trivial);
        let is_trivial = |name| trivial.split(' ').any(|it| it == name);
        let cheap = ["cudaGetDevice", "cuKernelGetName", "cudaPushCallConfiguration"];
        assert_eq!(cheap.map(is_trivial), [true; 3]);
        let slow = ["cudaGetDeviceProperties", "cudaMemGetInfo", "cuModuleGetFunction"];
        assert_eq!(slow.map(is_trivial), [false; 3]);
    }

    #[test]
    fn hips_functions_follow_the_same_rules() {
        let cases = [
            ("hipExtModuleLaunchKernel", Purpose::Launch),
            ("hipLaunchKernel_spt", Purpose::Launch),
            ("hipLaunchHostFunc", Purpose::Other),
            ("hipMemcpyWithStream", Purpose::BlockingTransfer),
            ("hipDrvMemcpy3DAsync", Purpose::Transfer),
            ("hipDrvGraphAddMemcpyNode", Purpose::Other),
            ("hipGetLastError", Purpose::Trivial),
        ];
        for (symbol, purpose) in cases {
            assert_eq!(ApiFunction::named(symbol.as_bytes()).purpose, purpose, "{symbol}");
        }
    }
}
