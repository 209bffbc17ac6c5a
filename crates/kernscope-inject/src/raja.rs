//! RAJA's plugin interface: a C++ object, laid out here by hand.

use std::ffi::{c_char, c_int};

use kernscope_record::hooks::{self as record, Category, Launch, Role};
use kernscope_record::loaded;
use memchr::memmem;

use crate::interpose::real;
use crate::names::UNNAMED_RAJA_KERNEL;

static KERNEL: Category = Category::kernel("RAJA", "kernel", Role::Delegates);

const UNTIMED: &str = "No device timing was to be had for RAJA kernels on a device, so their time \
    is that of the launch, unless their policy waits";

/// `RAJA::util::PluginContext`, with the three first words of libstdc++'s string.
#[repr(C)]
struct PluginContext {
    platform: c_int,
    name: *const c_char,
    length: usize,
    /// Or the start of a short text.
    capacity: usize,
}

impl PluginContext {
    /// Whether the string is libstdc++'s. A libc++ that is linked statically cannot be told in
    /// advance, and has a size or the text itself where the pointer would be.
    fn has_name(&self) -> bool {
        let (address, is_short) = (self.name.addr(), self.length < 16);
        is_short && address == (&raw const self.capacity).addr()
            || address.is_multiple_of(8)
                && (1 << 16..1 << 56).contains(&address)
                && (self.length.max(16)..1 << 24).contains(&self.capacity)
    }
}

type PluginHook = unsafe extern "C" fn(&Plugin, *const PluginContext);

/// `RAJA::util::PluginStrategy`.
#[repr(C)]
struct Plugin {
    /// Two destructors, `init`, `preCapture`, `postCapture`, `preLaunch`, `postLaunch`, `finalize`.
    methods: &'static [PluginHook; 8],
    reads_names: bool,
}

static METHODS: [PluginHook; 8] =
    [ignore, ignore, ignore, ignore, ignore, before_launch, after_launch, ignore];
static NAMED: Plugin = Plugin { methods: &METHODS, reads_names: true };
static NAMELESS: Plugin = Plugin { methods: &METHODS, reads_names: false };

extern "C" fn ignore(_: &Plugin, _: *const PluginContext) {}

unsafe extern "C" fn before_launch(plugin: &Plugin, context: *const PluginContext) {
    // SAFETY: a RAJA that asks for the named plugin has a string there, of three words or more.
    let name = unsafe {
        if plugin.reads_names && (*context).has_name() {
            crate::bytes((*context).name)
        } else {
            b""
        }
    };
    record::begin(Launch::new(&KERNEL, if name.is_empty() { UNNAMED_RAJA_KERNEL } else { name }));
}

unsafe extern "C" fn after_launch(_: &Plugin, context: *const PluginContext) {
    const HOST: c_int = 1;
    record::end_innermost(&KERNEL);
    // SAFETY: every RAJA's context begins with the platform.
    if unsafe { (*context).platform } > HOST && !record::device_times_delegated_work() {
        record::warn(UNTIMED);
    }
}

#[unsafe(no_mangle)]
extern "C" fn RAJAGetPlugin() -> &'static Plugin {
    let is_libcxx = |module: &loaded::Object| memmem::find(module.name().to_bytes(), b"/libc++.so");
    if loaded::find(is_libcxx).is_some() { &NAMELESS } else { &NAMED }
}

/// What RAJA asked for before its context was sure to have a name. The name is common enough that
/// a program may have a function of its own by it, which then gets the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn getPlugin(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> usize {
    type Theirs = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
    // SAFETY: the arguments that are in registers are passed on as they came.
    unsafe {
        real!(getPlugin)
            .optional::<Theirs>()
            .map_or(&raw const NAMELESS as usize, |theirs| theirs(a, b, c, d, e, f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_of_libcxx_is_not_followed() {
        let heap = 0x5555_0000_1000;
        let has_name = |[name, length, capacity]: [usize; 3]| {
            PluginContext { platform: 1, name: name as _, length, capacity }.has_name()
        };
        assert!(has_name([heap, 20, 30]));
        let short = |text: &[u8; 8]| [usize::from_le_bytes(*text), 0, 0];
        for words in [short(b"\x08axpy\0\0\0"), short(b"\x06add\0\0\0\0"), [49, 30, heap], [0; 3]] {
            assert!(!has_name(words), "{words:x?}");
        }
    }
}
