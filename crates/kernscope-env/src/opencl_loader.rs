//! The devices that the system's OpenCL loader knows.

use std::ffi::c_void;
use std::ptr;

use libloading::Library;

const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;

pub(crate) type ClHandle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut ClHandle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(ClHandle, u64, u32, *mut ClHandle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(ClHandle, u32, usize, *mut c_void, *mut usize) -> i32;

pub(crate) struct ClDevice {
    pub loader: &'static Library,
    pub handle: ClHandle,
    platform: ClHandle,
    platform_info: GetInfo,
    device_info: GetInfo,
}

impl ClDevice {
    /// This loads every OpenCL driver into the process.
    pub fn all() -> Vec<ClDevice> {
        // SAFETY: the loader's initialisers ask nothing of the caller. It is never unloaded, since
        // drivers leave threads behind.
        let Ok(loader) = (unsafe { Library::new("libOpenCL.so.1") }) else { return Vec::new() };
        list(Box::leak(Box::new(loader))).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        text(self.device_info, self.handle, DEVICE_NAME)
    }

    pub fn driver_version(&self) -> String {
        text(self.device_info, self.handle, DRIVER_VERSION)
    }

    pub fn platform_name(&self) -> String {
        text(self.platform_info, self.platform, PLATFORM_NAME)
    }

    /// An attribute that is a whole number; 0 if the device does not have it.
    pub fn number<Number: Default + Into<u64>>(&self, what: u32) -> u64 {
        let (mut number, size) = (Number::default(), size_of::<Number>());
        // SAFETY: the handle is a device, and the size is the number's.
        unsafe {
            (self.device_info)(self.handle, what, size, (&raw mut number).cast(), ptr::null_mut())
        };
        number.into()
    }
}

fn list(loader: &'static Library) -> Option<Vec<ClDevice>> {
    // SAFETY: these are the signatures that the OpenCL specification gives the functions.
    let (get_platforms, get_devices, platform_info, device_info) = unsafe {
        (
            *loader.get::<GetPlatforms>("clGetPlatformIDs").ok()?,
            *loader.get::<GetDevices>("clGetDeviceIDs").ok()?,
            *loader.get::<GetInfo>("clGetPlatformInfo").ok()?,
            *loader.get::<GetInfo>("clGetDeviceInfo").ok()?,
        )
    };
    let mut all = Vec::new();
    // SAFETY: `handles` passes a buffer with room for as many handles as it says.
    for platform in handles(|room, buffer, count| unsafe { get_platforms(room, buffer, count) }) {
        // SAFETY: as above, and the platform is one that the loader gave.
        let devices = handles(|room, buffer, count| unsafe {
            get_devices(platform, DEVICE_TYPE_ALL, room, buffer, count)
        });
        let device = |handle| ClDevice { loader, handle, platform, platform_info, device_info };
        all.extend(devices.into_iter().map(device));
    }
    Some(all)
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
