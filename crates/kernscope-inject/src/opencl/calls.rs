//! The core OpenCL functions: their place in the dispatch table, their arguments and their effect.

use kernscope_record::hooks::{Category, Kind};

use Effect::*;
use Size::*;

pub static API: Category = Category::new("OpenCL", "call", Kind::Api);

pub struct Call {
    pub index: usize,
    pub name: &'static str,
    #[cfg(test)]
    arity: usize,
    pub effect: Effect,
}

/// What the wrappers call. It is a type and not a pointer, so that they call it directly.
pub trait Intercept {
    /// Makes a call for the program.
    ///
    /// # Safety
    /// `arguments` are the program's own for this call.
    unsafe fn intercept(call: &Call, arguments: &mut [usize]) -> usize;
}

#[derive(Clone, Copy)]
pub enum Effect {
    Plain,
    /// Commands are known to have finished when it returns.
    Waits,
    Enqueues(QueuedWork),
    /// It gives new code to its first argument.
    Builds,
    /// It returns a new program.
    Links,
    CreatesQueue,
    CreatesQueueFromList,
    QueriesQueue,
    QueriesTimes,
    OnMemory(MemoryEffect),
}

#[derive(Clone, Copy)]
pub enum MemoryEffect {
    /// Its result is a memory object. `size_at` is the argument that has its bytes, if one does.
    Creates {
        size_at: Option<usize>,
    },
    Retains,
    Releases,
    AllocatesShared,
    FreesShared,
    QueuesFrees,
}

/// A command that the device times. Its event is the call's last argument.
#[derive(Clone, Copy)]
pub enum QueuedWork {
    Range,
    Task,
    Native,
    Copy(&'static str, Size),
    /// Here the event is the last argument but one.
    Map(&'static str),
}

/// Which argument gives the bytes of a copy.
#[derive(Clone, Copy)]
pub enum Size {
    Unknown,
    At(usize),
    /// A pointer to a width in bytes, a height and a depth.
    BoxAt(usize),
}

const fn copy(name: &'static str, size: Size) -> Effect {
    Enqueues(QueuedWork::Copy(name, size))
}

const fn creates(size_at: Option<usize>) -> Effect {
    OnMemory(MemoryEffect::Creates { size_at })
}

macro_rules! wrapper {
    (1, $call:expr) => { wrapper!($call; a) };
    (2, $call:expr) => { wrapper!($call; a b) };
    (3, $call:expr) => { wrapper!($call; a b c) };
    (4, $call:expr) => { wrapper!($call; a b c d) };
    (5, $call:expr) => { wrapper!($call; a b c d e) };
    (6, $call:expr) => { wrapper!($call; a b c d e f) };
    (7, $call:expr) => { wrapper!($call; a b c d e f g) };
    (8, $call:expr) => { wrapper!($call; a b c d e f g h) };
    (9, $call:expr) => { wrapper!($call; a b c d e f g h i) };
    (10, $call:expr) => { wrapper!($call; a b c d e f g h i j) };
    (11, $call:expr) => { wrapper!($call; a b c d e f g h i j k) };
    (12, $call:expr) => { wrapper!($call; a b c d e f g h i j k l) };
    (13, $call:expr) => { wrapper!($call; a b c d e f g h i j k l m) };
    (14, $call:expr) => { wrapper!($call; a b c d e f g h i j k l m n) };
    ($call:expr; $($word:ident)+) => {{
        unsafe extern "C" fn wrapper<With: Intercept>($($word: usize),+) -> usize {
            // SAFETY: these are the program's arguments for this call.
            unsafe { With::intercept($call, &mut [$($word),+]) }
        }
        wrapper::<With> as *const ()
    }};
}

macro_rules! calls {
    ($($index:literal $name:ident/$arity:tt $(=> $effect:expr)?,)*) => {
        /// Each call, with a function of its signature that hands it to `With`.
        pub fn wrapped<With: Intercept>() -> &'static [(&'static Call, *const ())] {
            const {
                &[$({
                    static CALL: Call = Call {
                        index: $index,
                        name: stringify!($name),
                        #[cfg(test)]
                        arity: $arity,
                        effect: [$($effect,)? Plain][0],
                    };
                    (&CALL, wrapper!($arity, &CALL))
                }),*]
            }
        }

        /// The indices, by OpenCL's own names. Every call has one, though few are asked for.
        #[allow(dead_code, non_upper_case_globals)]
        pub mod index {
            $(pub const $name: usize = $index;)*
        }
    };
}

calls! {
    0 clGetPlatformIDs/3,
    1 clGetPlatformInfo/5,
    2 clGetDeviceIDs/5,
    3 clGetDeviceInfo/5,
    4 clCreateContext/6,
    5 clCreateContextFromType/5,
    6 clRetainContext/1,
    7 clReleaseContext/1,
    8 clGetContextInfo/5,
    9 clCreateCommandQueue/4 => CreatesQueue,
    10 clRetainCommandQueue/1,
    11 clReleaseCommandQueue/1,
    12 clGetCommandQueueInfo/5 => QueriesQueue,
    14 clCreateBuffer/5 => creates(Some(2)),
    15 clCreateImage2D/8 => creates(None),
    16 clCreateImage3D/10 => creates(None),
    17 clRetainMemObject/1 => OnMemory(MemoryEffect::Retains),
    18 clReleaseMemObject/1 => OnMemory(MemoryEffect::Releases),
    19 clGetSupportedImageFormats/6,
    20 clGetMemObjectInfo/5,
    21 clGetImageInfo/5,
    22 clCreateSampler/5,
    23 clRetainSampler/1,
    24 clReleaseSampler/1,
    25 clGetSamplerInfo/5,
    26 clCreateProgramWithSource/5,
    27 clCreateProgramWithBinary/7,
    28 clRetainProgram/1,
    29 clReleaseProgram/1,
    30 clBuildProgram/6 => Builds,
    32 clGetProgramInfo/5,
    33 clGetProgramBuildInfo/6,
    34 clCreateKernel/3,
    35 clCreateKernelsInProgram/4,
    36 clRetainKernel/1,
    37 clReleaseKernel/1,
    38 clSetKernelArg/4,
    39 clGetKernelInfo/5,
    40 clGetKernelWorkGroupInfo/6,
    41 clWaitForEvents/2 => Waits,
    42 clGetEventInfo/5,
    43 clRetainEvent/1,
    44 clReleaseEvent/1,
    45 clGetEventProfilingInfo/5 => QueriesTimes,
    46 clFlush/1,
    47 clFinish/1 => Waits,
    48 clEnqueueReadBuffer/9 => copy("read buffer", At(4)),
    49 clEnqueueWriteBuffer/9 => copy("write buffer", At(4)),
    50 clEnqueueCopyBuffer/9 => copy("copy buffer", At(5)),
    51 clEnqueueReadImage/11 => copy("read image", Unknown),
    52 clEnqueueWriteImage/11 => copy("write image", Unknown),
    53 clEnqueueCopyImage/9 => copy("copy image", Unknown),
    54 clEnqueueCopyImageToBuffer/9 => copy("copy image to buffer", Unknown),
    55 clEnqueueCopyBufferToImage/9 => copy("copy buffer to image", Unknown),
    56 clEnqueueMapBuffer/10 => Enqueues(QueuedWork::Map("map buffer")),
    57 clEnqueueMapImage/12 => Enqueues(QueuedWork::Map("map image")),
    58 clEnqueueUnmapMemObject/6 => copy("unmap", Unknown),
    59 clEnqueueNDRangeKernel/9 => Enqueues(QueuedWork::Range),
    60 clEnqueueTask/5 => Enqueues(QueuedWork::Task),
    61 clEnqueueNativeKernel/10 => Enqueues(QueuedWork::Native),
    62 clEnqueueMarker/2,
    63 clEnqueueWaitForEvents/3,
    64 clEnqueueBarrier/1,
    81 clSetEventCallback/4,
    82 clCreateSubBuffer/5 => creates(None),
    83 clSetMemObjectDestructorCallback/3,
    84 clCreateUserEvent/2,
    85 clSetUserEventStatus/2,
    86 clEnqueueReadBufferRect/14 => copy("read rectangle", BoxAt(5)),
    87 clEnqueueWriteBufferRect/14 => copy("write rectangle", BoxAt(5)),
    88 clEnqueueCopyBufferRect/13 => copy("copy rectangle", BoxAt(5)),
    93 clCreateSubDevices/5,
    94 clRetainDevice/1,
    95 clReleaseDevice/1,
    96 clCreateImage/6 => creates(None),
    97 clCreateProgramWithBuiltInKernels/5,
    98 clCompileProgram/9,
    99 clLinkProgram/9 => Links,
    100 clUnloadPlatformCompiler/1,
    101 clGetKernelArgInfo/6,
    102 clEnqueueFillBuffer/9 => copy("fill buffer", At(5)),
    103 clEnqueueFillImage/8 => copy("fill image", Unknown),
    104 clEnqueueMigrateMemObjects/7 => copy("migrate", Unknown),
    105 clEnqueueMarkerWithWaitList/4,
    106 clEnqueueBarrierWithWaitList/4,
    123 clCreateCommandQueueWithProperties/4 => CreatesQueueFromList,
    124 clCreatePipe/6 => creates(None),
    125 clGetPipeInfo/5,
    126 clSVMAlloc/4 => OnMemory(MemoryEffect::AllocatesShared),
    127 clSVMFree/2 => OnMemory(MemoryEffect::FreesShared),
    128 clEnqueueSVMFree/8 => OnMemory(MemoryEffect::QueuesFrees),
    129 clEnqueueSVMMemcpy/8 => copy("copy SVM", At(4)),
    130 clEnqueueSVMMemFill/8 => copy("fill SVM", At(4)),
    131 clEnqueueSVMMap/8 => copy("map SVM", Unknown),
    132 clEnqueueSVMUnmap/5 => copy("unmap SVM", Unknown),
    133 clCreateSamplerWithProperties/3,
    134 clSetKernelArgSVMPointer/3,
    135 clSetKernelExecInfo/4,
    137 clCloneKernel/2,
    138 clCreateProgramWithIL/4,
    139 clEnqueueSVMMigrateMem/8 => copy("migrate SVM", Unknown),
    140 clGetDeviceAndHostTimer/3,
    141 clGetHostTimer/2,
    142 clGetKernelSubGroupInfo/8,
    143 clSetDefaultDeviceCommandQueue/3,
    144 clSetProgramReleaseCallback/3,
    145 clSetProgramSpecializationConstant/4,
    146 clCreateBufferWithProperties/6 => creates(Some(3)),
    147 clCreateImageWithProperties/7 => creates(None),
    148 clSetContextDestructorCallback/3,
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::io::Write as _;
    use std::process::{Command, Stdio};

    use super::*;

    struct NeverCalled;

    impl Intercept for NeverCalled {
        unsafe fn intercept(_: &Call, _: &mut [usize]) -> usize {
            unreachable!()
        }
    }

    #[test]
    fn indices_and_arities_agree_with_the_khronos_headers() {
        let mut source = String::from(
            "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_icd.h>\n#include <cstddef>\n\
             template <class R, class... A> constexpr int arity(R (*)(A...)) { return sizeof...(A); }\n",
        );
        for (Call { index, name, arity, .. }, _) in wrapped::<NeverCalled>() {
            writeln!(source, "static_assert(offsetof(cl_icd_dispatch, {name}) == {index} * 8);")
                .unwrap();
            writeln!(source, "static_assert(arity({name}) == {arity});").unwrap();
        }
        let mut compiler = Command::new("g++")
            .args(["-w", "-fsyntax-only", "-xc++", "-"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success());
    }
}
