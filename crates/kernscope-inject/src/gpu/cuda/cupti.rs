//! Finds CUPTI, and declares the part of it that is used. The tests assert every layout and
//! constant here against NVIDIA's headers.

use std::env;
use std::ffi::{OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kernscope_record::loaded;

use crate::interpose::exported_function;
use crate::library::Library;

pub const SUCCESS: c_int = 0;
pub const MULTIPLE_SUBSCRIBERS: c_int = 39;
pub const DOMAIN_DRIVER: c_int = 1;
pub const DOMAIN_RUNTIME: c_int = 2;
pub const DOMAIN_RESOURCE: c_int = 3;
pub const MODULE_LOADED: u32 = 6;
pub const NODE_CREATED: u32 = 13;
pub const NODE_CLONED: u32 = 20;
pub const API_ENTER: c_int = 0;
pub const FLUSH_FORCED: u32 = 1;

#[repr(C)]
pub struct CallbackData {
    pub site: c_int,
    pub function_name: *const c_char,
    unused: [usize; 6],
    pub correlation: u32,
}

#[repr(C)]
pub struct ResourceData {
    unused: [usize; 2],
    pub descriptor: *const c_void,
}

#[repr(C)]
pub struct ModuleData {
    id: u32,
    pub size: usize,
    pub cubin: *const u8,
}

#[repr(C)]
pub struct GraphData {
    unused: [usize; 2],
    pub node: usize,
    pub original_node: usize,
}

pub type Callback = unsafe extern "C" fn(*mut c_void, domain: c_int, id: u32, data: *const c_void);
pub type Requested = unsafe extern "C" fn(buffer: *mut *mut u8, size: *mut usize, most: *mut usize);
pub type Completed =
    unsafe extern "C" fn(context: usize, stream: u32, *mut u8, size: usize, used: usize);

macro_rules! functions {
    ($($name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Cupti { $(pub $name: unsafe extern "C" fn($($type),*) -> c_int,)* }

        impl Cupti {
            pub fn of(library: Library) -> Option<Cupti> {
                let name = |name: &'static str| std::ffi::CStr::from_bytes_with_nul(name.as_bytes()).ok();
                // SAFETY: cupti.h gives the functions these types.
                Some(unsafe { Cupti { $($name: library.function(name(concat!(stringify!($name), "\0"))?)?,)* } })
            }
        }
    };
}

functions! {
    cuptiSubscribe(*mut usize, Callback, *mut c_void);
    cuptiEnableDomain(u32, usize, c_int);
    cuptiEnableCallback(u32, usize, c_int, u32);
    cuptiActivityRegisterCallbacks(Requested, Completed);
    cuptiActivityEnable(u32);
    cuptiActivityFlushAll(u32);
    cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u8);
    cuptiActivityGetNumDroppedRecords(usize, u32, *mut usize);
    cuptiGetTimestamp(*mut u64);
    cuptiGetGraphNodeId(usize, *mut u64);
}

/// The paths to try, best first: the user's, the program's own, and then those of the toolkit that
/// the program or the driver is of.
pub fn candidates() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        env::var_os("KERNSCOPE_CUPTI").map(PathBuf::from).into_iter().collect();
    paths.extend(loaded_path("libcupti"));
    let runtime = loaded_path("libcudart");
    let beside_runtime = runtime.as_deref().and_then(Path::parent).into_iter().flat_map(|folder| {
        [".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64"].map(|step| folder.join(step))
    });
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let in_homes = homes
        .chain(["/usr/local/cuda".into()])
        .flat_map(|home| ["lib64", "lib", "extras/CUPTI/lib64"].map(|it| home.join(it)));
    let majors = (12..=driver_major().unwrap_or(13).max(12)).rev();
    for folder in beside_runtime.chain([PathBuf::new()]).chain(in_homes) {
        paths.extend(majors.clone().map(|major| folder.join(format!("libcupti.so.{major}"))));
    }
    paths
}

fn loaded_path(prefix: &str) -> Option<PathBuf> {
    loaded::find(|module| {
        let path = Path::new(OsStr::from_bytes(module.name().to_bytes()));
        path.file_name()?.as_bytes().starts_with(prefix.as_bytes()).then(|| path.to_owned())
    })
}

fn driver_major() -> Option<c_int> {
    let mut version = 0;
    // SAFETY: cuda.h gives the function this type, and it may be called before `cuInit`.
    let status = unsafe {
        exported_function::<unsafe extern "C" fn(*mut c_int) -> c_int>(c"cuDriverGetVersion")?(
            &mut version,
        )
    };
    (status == SUCCESS).then_some(version / 1000)
}
