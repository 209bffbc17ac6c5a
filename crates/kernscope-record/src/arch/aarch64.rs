use std::arch::asm;

use super::{CallKind, KernelEntry, Registers};

pub(crate) const STACK_POINTER: gimli::Register = gimli::AArch64::SP;
pub(crate) const FRAME_POINTER: gimli::Register = gimli::AArch64::X29;
pub(crate) const RETURN_ADDRESS: gimli::Register = gimli::AArch64::X30;
/// It has a rule that says whether the return address is signed.
pub(crate) const UNWIND_DIALECT: gimli::Vendor = gimli::Vendor::AArch64;

/// A call leaves its return address in `x30`. A function that makes calls saves that anywhere in its
/// frame, right above its caller's frame pointer, and points its own frame pointer at the pair.
pub(crate) const HAS_LINK_REGISTER: bool = true;

/// Whether another core's stores can be seen in another order than they were made in.
pub(crate) const IS_WEAKLY_ORDERED: bool = true;

/// The length of a vector in words, where that depends on the processor.
pub(crate) fn scalable_vector_words() -> Option<isize> {
    const PR_SVE_GET_VL: usize = 51;
    // SAFETY: it takes plain numbers, and changes nothing.
    let setting = unsafe { system_call(libc::SYS_prctl, [PR_SVE_GET_VL, 0, 0, 0, 0, 0]) };
    (setting > 0).then_some((setting & 0xffff) / 8)
}

/// The registers of the function that this is inlined into.
#[inline(always)]
pub(crate) fn registers() -> Registers {
    let (pc, sp, fp);
    // SAFETY: it only copies registers. Claiming `x30` makes the function save it on the stack,
    // where the unwinder looks for it.
    unsafe {
        asm!(
            "adr {pc}, .", "mov {sp}, sp", "mov {fp}, x29",
            pc = out(reg) pc, sp = out(reg) sp, fp = out(reg) fp, out("x30") _,
            options(nomem, nostack, preserves_flags),
        );
    }
    Registers { pc, sp, fp }
}

/// A return address as it lies on the stack, without its authentication code.
pub(crate) fn code_address(saved: usize) -> usize {
    let address;
    // SAFETY: this is `xpaclri`, which clears as many bits as the kernel's layout gives to the code.
    // A processor with no such codes does nothing.
    unsafe {
        asm!("hint 7", inout("x30") saved => address, options(pure, nomem, nostack, preserves_flags));
    }
    address
}

/// It may advance only every 40 ns, and two reads in a row may be made in either order.
#[inline(always)]
pub(crate) fn cycles() -> u64 {
    let count;
    // SAFETY: Linux lets every process read the virtual counter.
    unsafe { asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack, preserves_flags)) };
    count
}

/// The kernel's name for the counter.
pub(crate) const CLOCK_SOURCE: &str = "arch_sys_counter";

/// The architecture requires the counter to tick at one rate on every core.
pub(crate) fn cycles_are_steady() -> bool {
    true
}

/// # Safety
/// The arguments are valid for that system call.
pub(crate) unsafe fn system_call(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the caller's promise. The kernel changes only `x0`.
    unsafe {
        asm!(
            "svc 0",
            in("x8") number, inlateout("x0") a as isize => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f,
            options(nostack),
        );
    }
    result
}

/// The registers at which a signal came.
pub(crate) fn interrupted(context: &libc::ucontext_t) -> Registers {
    let machine = &context.uc_mcontext;
    Registers { pc: machine.pc as usize, sp: machine.sp as usize, fp: machine.regs[29] as usize }
}

/// The link register at which a signal came.
pub(crate) fn interrupted_link(context: &libc::ucontext_t) -> Option<usize> {
    Some(context.uc_mcontext.regs[30] as usize)
}

/// `code_at` reads the bytes at an address.
pub(crate) fn kernel_entry(
    context: &libc::ucontext_t,
    code_at: impl FnOnce(usize) -> Option<[u8; 4]>,
) -> KernelEntry {
    const SVC_0: u32 = 0xd400_0001;
    match code_at((context.uc_mcontext.pc as usize).wrapping_sub(4)).map(u32::from_le_bytes) {
        Some(SVC_0) => KernelEntry::SystemCall,
        _ => KernelEntry::InterruptOrFault,
    }
}

/// Where a signal handler returns to.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn return_from_signal() {
    std::arch::naked_asm!("mov x8, 139", "svc 0")
}

/// From this version on, the kernel raises a processor-time timer's signal only on the way back to
/// the program, so that it interrupts no system call.
pub(crate) const KERNEL_WITH_QUIET_TIMERS: (u32, u32) = (5, 16);

/// What the eight bytes before a return address are.
pub(crate) fn call_before([.., a, b, c, d]: [u8; 8]) -> Option<CallKind> {
    match u32::from_le_bytes([a, b, c, d]) {
        word if word >> 26 == 0x25 => {
            Some(CallKind::Direct(((word as i32) << 6 >> 4) as isize - 4))
        }
        word => (word & 0xfeff_f000 == 0xd63f_0000).then_some(CallKind::Indirect),
    }
}

/// Whether code that begins so only jumps on to a function of another module: it sets `x16`.
pub(crate) fn is_linker_stub(bytes: [u8; 8]) -> bool {
    bytes.as_chunks().0.iter().any(|&word| u32::from_le_bytes(word) & 0x9f00_001f == 0x9000_0010)
}
