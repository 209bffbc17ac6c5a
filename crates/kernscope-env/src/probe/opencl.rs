//! OpenCL devices, from the system's loader.

use std::ffi::c_void;
use std::path::Path;
use std::ptr;

use libloading::Library;

use super::{ProbeContext, answer, gap};
use crate::{Environment, Section};

const COUNT: &str = "OpenCL devices";

const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;

type ClHandle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut ClHandle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(ClHandle, u64, u32, *mut ClHandle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(ClHandle, u32, usize, *mut c_void, *mut usize) -> i32;

/// One line for each device: its name, platform and driver. This loads every OpenCL driver into
/// the process, and is meant for a process that does nothing else.
pub fn devices() -> Vec<String> {
    // SAFETY: the loader's initialisers ask nothing of the caller. It is never unloaded, since
    // drivers leave threads behind.
    let Ok(loader) = (unsafe { Library::new("libOpenCL.so.1") }) else { return Vec::new() };
    list(Box::leak(Box::new(loader))).unwrap_or_default()
}

fn list(loader: &Library) -> Option<Vec<String>> {
    // SAFETY: these are the signatures that the OpenCL specification gives the functions.
    let (get_platforms, get_devices, platform_info, device_info) = unsafe {
        (
            *loader.get::<GetPlatforms>("clGetPlatformIDs").ok()?,
            *loader.get::<GetDevices>("clGetDeviceIDs").ok()?,
            *loader.get::<GetInfo>("clGetPlatformInfo").ok()?,
            *loader.get::<GetInfo>("clGetDeviceInfo").ok()?,
        )
    };
    let mut lines = Vec::new();
    // SAFETY: `handles` passes a buffer with room for as many handles as it says.
    for platform in handles(|room, buffer, count| unsafe { get_platforms(room, buffer, count) }) {
        // SAFETY: as above, and the platform is one that the loader gave.
        let devices = handles(|room, buffer, count| unsafe {
            get_devices(platform, DEVICE_TYPE_ALL, room, buffer, count)
        });
        lines.extend(devices.into_iter().map(|device| {
            let name = text(device_info, device, DEVICE_NAME);
            let driver = text(device_info, device, DRIVER_VERSION);
            format!("{name} ({} {driver})", text(platform_info, platform, PLATFORM_NAME))
        }));
    }
    Some(lines)
}

fn handles(get: impl Fn(u32, *mut ClHandle, *mut u32) -> i32) -> Vec<ClHandle> {
    let (mut buffer, mut count) = (vec![ptr::null_mut(); 256], 0);
    let status = get(buffer.len() as u32, buffer.as_mut_ptr(), &mut count);
    buffer.truncate(if status == 0 { count as usize } else { 0 });
    buffer
}

fn text(get: GetInfo, handle: ClHandle, what: u32) -> String {
    let mut buffer = [0u8; 1024];
    // SAFETY: the handle is of the kind that `get` takes, and the size is the buffer's.
    unsafe { get(handle, what, buffer.len(), buffer.as_mut_ptr().cast(), ptr::null_mut()) };
    let written = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(written).replace('\n', " ")
}

pub(super) fn ask(context: &ProbeContext) -> Environment {
    let Some((program, arguments)) = context.options.opencl_command.split_first() else {
        return Environment::default();
    };
    let Ok(listed) = context.run(Path::new(program), arguments) else {
        return gap("An OpenCL driver failed while its devices were listed.".to_owned());
    };
    let count = listed.stdout.lines().count();
    let count = (count > 0).then(|| count.to_string());
    let mut environment = answer(Section::GpuStack, COUNT, count.as_deref());
    for (index, device) in listed.stdout.lines().enumerate() {
        environment.add(Section::GpuStack, &format!("OpenCL device {index}"), device);
    }
    environment
}
