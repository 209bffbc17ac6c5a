//! Tells memory that went into a pool, by the frames between the user's line and the allocation.

use kernscope_profile::named::Named;
use kernscope_site::{Frame, base_name};

/// Frameworks whose pools may have no symbols: a part of the path of their library or source, and
/// the pool's name.
const KNOWN: [(&str, &str); 7] = [
    ("libc10_cuda.", "PyTorch's pool"),
    ("libc10_hip.", "PyTorch's pool"),
    ("/cupy/cuda/memory.", "CuPy's pool"),
    ("/CUDA/", "CUDA.jl's pool"),
    ("/CUDA.jl/", "CUDA.jl's pool"),
    ("/CUDACore/", "CUDA.jl's pool"),
    ("/AMDGPU/", "AMDGPU.jl's pool"),
];

/// The name of the pool, if there is one.
pub fn on_stack(named: &Named, stack: Option<u32>) -> Option<String> {
    let frames = named.profile.frames_of(stack);
    let users = named.users_frames_of_stack(stack).first().copied();
    let inside =
        frames.iter().take_while(|&&it| users.is_none_or(|users| !std::ptr::eq(it, users)));
    let inside: Vec<&Frame> = inside.copied().collect();
    inside
        .iter()
        .find_map(|it| known(it))
        .or_else(|| inside.iter().rev().find_map(|it| by_name(it)))
}

fn known(frame: &Frame) -> Option<String> {
    let path = frame.module.as_deref().or(frame.file.as_deref())?;
    // A Julia package is more than its pool.
    let is_pools = !frame.is_script() || matches!(base_name(path), "memory.jl" | "pool.jl");
    let (_, name) = KNOWN.iter().find(|(part, _)| is_pools && path.contains(part))?;
    Some((*name).into())
}

/// Any other pool is a type whose name says so, such as `rmm::mr::pool_memory_resource`.
fn by_name(frame: &Frame) -> Option<String> {
    let (scope, _) = frame.function.as_deref()?.rsplit_once("::")?;
    let words = scope.to_lowercase();
    let has = |word| words.contains(word);
    let is_of_memory = has("alloc") || has("mem") || has("umpire");
    let is_pool = is_of_memory && (has("pool") || has("caching") || has("arena") || has("bfc"));
    match scope.split("::").next() {
        _ if !is_pool => None,
        Some("c10" | "at") => Some(KNOWN[0].1.into()),
        _ => Some(format!("pool of {scope}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_told_by_its_framework_or_its_type() {
        let script = |file| known(&Frame::of_script("alloc", file, 1, false));
        assert_eq!(script("/h/.julia/packages/CUDA/x1/src/memory.jl").unwrap(), "CUDA.jl's pool");
        assert_eq!(script("/h/.julia/packages/CUDA/x1/src/array.jl"), None);
        let native =
            |name: &str| by_name(&Frame { function: Some(name.into()), ..Frame::default() });
        assert_eq!(native("at::CachingHostAllocatorImpl::allocate").unwrap(), "PyTorch's pool");
        assert_eq!(native("tsl::BFCAllocator::Extend").unwrap(), "pool of tsl::BFCAllocator");
        assert_eq!(["ThreadPool::run", "cudaMallocFromPoolAsync"].map(native), [None, None]);
    }
}
