//! What a call into a runtime does to the thread that makes it.
//!
//! That is read from the words in the function's name, which CUDA, HIP, HSA and OpenCL choose
//! alike, so it holds for versions yet to come.

use crate::model::{Identity, Kind, Node};
use crate::runtime::Runtime;
use crate::workers::LeadState;

/// What a call into a runtime does to the thread that makes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CallRole {
    /// It waits for the device, or asks whether the device has finished.
    Wait,
    /// A copy that returns when it is done, or that a flag in its arguments can make so.
    BlockingCopy,
    /// It queues a copy or a fill. With pageable memory, that can block too.
    QueuedCopy,
    /// It gets, frees or pins memory.
    Allocation,
    /// It compiles or loads code.
    Compilation,
    /// It queues a kernel or a graph.
    Launch,
    /// It passes messages between ranks, or waits for them.
    Mpi,
    /// Any other call.
    Other,
}

/// The first row with a word that is in the name decides.
const WORDS: [(&[&str], CallRole); 7] = [
    (&["GraphLaunch"], CallRole::Launch),
    (&["GraphInstantiate"], CallRole::Compilation),
    // These describe work or order it, and neither do it nor wait for it.
    (&["Graph", "HostFunc", "CallConfiguration", "EnqueueWait", "StreamWait"], CallRole::Other),
    (&["Launch", "NDRange", "EnqueueTask", "NativeKernel"], CallRole::Launch),
    (
        &["Synchronize", "StreamQuery", "EventQuery", "clFinish", "WaitForEvents", "signal_wait"],
        CallRole::Wait,
    ),
    (
        &[
            "Alloc",
            "alloc",
            "Free",
            "_free",
            "HostRegister",
            "HostUnregister",
            "MemCreate",
            "MemMap",
            "MemUnmap",
            "MemRelease",
            "CreateBuffer",
            "CreateImage",
            "ReleaseMemObject",
        ],
        CallRole::Allocation,
    ),
    (
        &[
            "ModuleLoad",
            "LibraryLoad",
            "ModuleGetFunction",
            "KernelGetFunction",
            "cuLink",
            "BuildProgram",
            "Compile",
            "LinkProgram",
            "CreateProgram",
            "executable_",
        ],
        CallRole::Compilation,
    ),
];

const COPIES: [&str; 3] = ["Memcpy", "EnqueueRead", "EnqueueMap"];
const QUEUED_COPIES: [&str; 6] =
    ["Memset", "EnqueueWrite", "EnqueueCopy", "EnqueueFill", "EnqueueUnmap", "async_copy"];

impl CallRole {
    /// The role of a node's time on the host. `None` for a region, a kernel and their like.
    pub fn of(identity: &Identity) -> Option<CallRole> {
        match identity.kind {
            Kind::Fence => Some(CallRole::Wait),
            Kind::Copy => Some(CallRole::BlockingCopy),
            Kind::Api if Runtime::of(identity).is_between_ranks => Some(CallRole::Mpi),
            Kind::Api => Some(CallRole::of_function(&identity.name)),
            _ => None,
        }
    }

    /// The role of the function of this name.
    pub fn of_function(name: &str) -> CallRole {
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match WORDS.iter().find(|(words, _)| has_any(words)) {
            _ if name.starts_with("MPI_") => CallRole::Mpi,
            Some(&(_, role)) => role,
            None if has_any(&COPIES) && !name.contains("Async") => CallRole::BlockingCopy,
            None if has_any(&COPIES) || has_any(&QUEUED_COPIES) => CallRole::QueuedCopy,
            None => CallRole::Other,
        }
    }

    /// Whether the thread is in it until the device has caught up.
    pub fn waits_for_device(self) -> bool {
        matches!(self, CallRole::Wait | CallRole::BlockingCopy)
    }
}

impl LeadState {
    /// The state of a thread in `node`, if that is a kernel or a call.
    pub fn inside(node: &Node) -> Option<LeadState> {
        match node.identity.kind {
            Kind::Kernel if node.measured.device.is_none() => Some(LeadState::InKernels),
            Kind::Kernel => Some(LeadState::InCalls),
            _ => CallRole::of(&node.identity).map(|_| LeadState::InCalls),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CallRole::{self, *};

    #[test]
    fn every_vendors_functions_follow_the_same_words() {
        let cases = [
            (Wait, "cudaDeviceSynchronize hipEventSynchronize clFinish hsa_signal_wait_scacquire"),
            (BlockingCopy, "cudaMemcpy cuMemcpyDtoH hipMemcpyWithStream clEnqueueReadBuffer"),
            (QueuedCopy, "cudaMemcpyAsync cudaMemset clEnqueueWriteBuffer clEnqueueCopyBuffer"),
            (Allocation, "cudaMalloc cuMemAllocAsync hipFree cudaHostRegister clCreateBuffer"),
            (Compilation, "cuModuleLoadDataEx cuLibraryLoadData clBuildProgram cuLinkComplete"),
            (Launch, "cudaLaunchKernel hipExtModuleLaunchKernel cudaGraphLaunch clEnqueueTask"),
            (Mpi, "MPI_Allreduce MPI_Alloc_mem"),
            (Other, "cudaStreamWaitEvent cudaGraphAddMemcpyNode cudaLaunchHostFunc clSetKernelArg"),
        ];
        for (role, names) in cases {
            names
                .split(' ')
                .for_each(|name| assert_eq!(CallRole::of_function(name), role, "{name}"));
        }
    }
}
