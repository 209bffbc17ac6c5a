//! What the functions of CUDA and HIP do to memory. The three APIs give their parameters in the
//! same order, so one table serves them all.

/// Which of a runtime's spaces a block is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemorySort {
    Device,
    Managed,
    Pinned,
}

/// What a function does, and how its parameters begin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryCall {
    /// `&address, bytes`
    Allocate(MemorySort),
    /// `&address, &pitch, width, height`
    AllocateRows,
    /// `&{address, pitch}, width, height, depth`
    AllocateBox,
    /// `address, bytes`
    Pin,
    /// `address`
    Free,
    /// `&handle, bytes, &properties`
    Create,
    /// `&handle`
    Retain,
    /// `handle`
    Release,
    /// `address, bytes, offset, handle`
    Map,
    /// `address, bytes`
    Unmap,
    /// `device`. CUPTI says which device a call is for, so only HIP's is needed.
    SelectDevice,
    /// No parameters.
    ResetDevice,
    /// `context`
    DestroyContext,
}

impl MemoryCall {
    /// `name` is without its version.
    pub fn of(name: &[u8]) -> Option<MemoryCall> {
        use MemoryCall::*;
        use MemorySort::*;
        Some(match &name[name.iter().position(u8::is_ascii_uppercase)?..] {
            b"Malloc"
            | b"MallocAsync"
            | b"MallocFromPoolAsync"
            | b"ExtMallocWithFlags"
            | b"MemAlloc"
            | b"MemAllocAsync"
            | b"MemAllocFromPoolAsync" => Allocate(Device),
            b"MallocManaged" | b"MemAllocManaged" => Allocate(Managed),
            b"MallocHost" | b"HostAlloc" | b"HostMalloc" | b"ExtHostAlloc" | b"MemAllocHost"
            | b"MemHostAlloc" => Allocate(Pinned),
            b"MallocPitch" | b"MemAllocPitch" => AllocateRows,
            b"Malloc3D" => AllocateBox,
            b"HostRegister" | b"MemHostRegister" => Pin,
            b"Free" | b"FreeAsync" | b"FreeHost" | b"HostFree" | b"HostUnregister" | b"MemFree"
            | b"MemFreeAsync" | b"MemFreeHost" | b"MemHostUnregister" => Free,
            b"MemCreate" => Create,
            b"MemRetainAllocationHandle" => Retain,
            b"MemRelease" => Release,
            b"MemMap" => Map,
            b"MemUnmap" => Unmap,
            b"SetDevice" if name.starts_with(b"hip") => SelectDevice,
            b"DeviceReset" => ResetDevice,
            b"CtxDestroy" => DestroyContext,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::super::functions::ApiFunction;
    use super::MemoryCall::*;
    use super::*;
    use crate::header_check::{assert_in_c, python_packages};

    /// How the names of its first parameters end, in lower case.
    fn words(call: MemoryCall) -> &'static [&'static [&'static str]] {
        const ADDRESS: &[&str] = &["ptr", "p", "phost"];
        const BYTES: &[&str] = &["size"];
        match call {
            Allocate(_) | Pin | Unmap => &[ADDRESS, BYTES],
            AllocateRows => &[ADDRESS, &["pitch"], &["width", "widthinbytes"], &["height"]],
            AllocateBox => &[&["pitcheddevptr"], &["extent"]],
            Free => &[ADDRESS],
            Create => &[&["handle"], BYTES, &["prop"]],
            Retain | Release => &[&["handle"]],
            Map => &[ADDRESS, BYTES, &["offset"], &["handle"]],
            DestroyContext => &[&["ctx"]],
            SelectDevice | ResetDevice => &[],
        }
    }

    #[test]
    fn each_function_of_cuda_12_and_13_has_the_parameters_that_are_read() {
        let packages = python_packages().join("nvidia");
        for folders in [&["cuda_cupti", "cuda_runtime", "cuda_nvcc"][..], &["cu13"]] {
            let folders =
                Vec::from_iter(folders.iter().map(|it| packages.join(it).join("include")));
            let headers = ["generated_cuda_meta.h", "generated_cuda_runtime_api_meta.h"];
            let text = headers.map(|it| fs::read_to_string(folders[0].join(it)).unwrap()).concat();
            let ids = fs::read_to_string(folders[0].join("cupti_driver_cbid.h")).unwrap();
            let mut facts = Vec::new();
            for declaration in text.leak().split("typedef struct ").skip(1) {
                let Some((symbol, body)) = declaration.split_once("_params_st {") else { continue };
                let call = MemoryCall::of(ApiFunction::named(symbol.as_bytes()).name);
                // Those with a successor have sizes of 32 bits, and fail in a 64-bit program.
                let is_obsolete = ids.contains(&format!("_CBID_{symbol}_v2 "));
                let Some(call) = call.filter(|_| !is_obsolete) else { continue };
                let fields = body.split(';').map(|it| it.rsplit([' ', '*']).next().unwrap());
                for (at, (field, endings)) in fields.zip(words(call)).enumerate() {
                    assert!(
                        endings.iter().any(|it| field.to_lowercase().ends_with(it)),
                        "{symbol}"
                    );
                    facts.push((format!("offsetof({symbol}_params, {field})"), 8 * at));
                    let size = if field == "extent" { 24 } else { 8 };
                    facts.push((format!("sizeof((({symbol}_params *)0)->{field})"), size));
                }
            }
            assert!(facts.len() > 120, "{}", facts.len());
            let others = [
                ("offsetof(struct cudaPitchedPtr, ptr)", 0),
                ("offsetof(struct cudaPitchedPtr, pitch)", 8),
                ("offsetof(struct cudaExtent, height)", 8),
                ("offsetof(CUmemAllocationProp, location.type)", 8),
                ("offsetof(CUmemAllocationProp, location.id)", 12),
                ("offsetof(CUpti_CallbackData, context)", 40),
                ("CU_MEM_LOCATION_TYPE_DEVICE", 1),
                ("CUDA_ERROR_OUT_OF_MEMORY", 2),
                ("cudaErrorMemoryAllocation", 2),
            ];
            facts.extend(others.map(|(expression, value)| (expression.into(), value)));
            assert_in_c(&folders, "#include <cupti.h>", &facts);
        }
    }
}
