//! The part of CUPTI that is used. The tests assert every layout and constant here against
//! NVIDIA's headers.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::library::Library;

pub const SUCCESS: c_int = 0;
pub const MULTIPLE_SUBSCRIBERS: c_int = 39;
pub const DOMAIN_DRIVER: c_int = 1;
pub const DOMAIN_RUNTIME: c_int = 2;
pub const DOMAIN_RESOURCE: c_int = 3;
pub const DOMAIN_STATE: c_int = 6;
pub const MODULE_LOADED: u32 = 6;
pub const NODE_CREATED: u32 = 13;
pub const NODE_CLONED: u32 = 20;
pub const FATAL_ERROR: u32 = 1;
pub const ERROR: u32 = 2;
pub const API_ENTER: c_int = 0;
pub const FLUSH_FORCED: u32 = 1;
pub const FOR_DEVICE_LAUNCH: u64 = 4;

#[repr(C)]
pub struct CallbackData {
    pub site: c_int,
    pub function_name: *const c_char,
    pub parameters: *const c_void,
    /// At the exit.
    pub result: *const c_int,
    symbol_name: usize,
    pub context: usize,
    unused: [usize; 2],
    pub correlation: u32,
}

/// The parameters of `cuGraphInstantiateWithFlags` and `cuGraphInstantiateWithParams`.
#[repr(C)]
pub struct Instantiation {
    pub executable: *const usize,
    graph: usize,
    /// The flags, or the address of a struct that begins with them.
    pub options: u64,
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

#[repr(C)]
pub struct StateData {
    pub result: c_int,
    pub message: *const c_char,
}

pub type Callback = unsafe extern "C" fn(*mut c_void, domain: c_int, id: u32, data: *const c_void);
pub type Requested = unsafe extern "C" fn(buffer: *mut *mut u8, size: *mut usize, most: *mut usize);
pub type Completed =
    unsafe extern "C" fn(context: usize, stream: u32, *mut u8, size: usize, used: usize);

macro_rules! functions {
    (
        needed { $($name:ident($($type:ty),*);)* }
        optional { $($extra:ident($($extra_type:ty),*);)* }
    ) => {
        #[allow(non_snake_case)]
        pub struct Cupti {
            $(pub $name: unsafe extern "C" fn($($type),*) -> c_int,)*
            $(pub $extra: Option<unsafe extern "C" fn($($extra_type),*) -> c_int>,)*
        }

        impl Cupti {
            pub fn of(library: Library) -> Option<Cupti> {
                let name = |name: &'static str| CStr::from_bytes_with_nul(name.as_bytes()).ok();
                // SAFETY: cupti.h gives the functions these types.
                Some(unsafe { Cupti {
                    $($name: library.function(name(concat!(stringify!($name), "\0"))?)?,)*
                    $($extra: library.function(name(concat!(stringify!($extra), "\0"))?),)*
                } })
            }
        }
    };
}

functions! {
    needed {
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
    optional {
        cuptiUnsubscribe(usize);
        cuptiGetCallbackName(c_int, u32, *mut *const c_char);
        cuptiGetResultString(c_int, *mut *const c_char);
        cuptiGetDeviceId(usize, *mut u32);
        cuptiGetGraphExecId(usize, *mut u32);
        cuptiActivityEnableDeviceGraph(u8);
        cuptiActivityEnableHWTrace(u8);
    }
}

impl Cupti {
    /// The name of a status, such as `CUPTI_ERROR_INVALID_DEVICE`.
    pub fn describe(&self, status: c_int) -> String {
        let mut text = std::ptr::null();
        // SAFETY: it gives a constant string, or leaves the pointer alone.
        unsafe {
            self.cuptiGetResultString.map(|name_of| name_of(status, &mut text));
            match text.is_null() {
                true => format!("error {status}"),
                false => CStr::from_ptr(text).to_string_lossy().into_owned(),
            }
        }
    }
}
