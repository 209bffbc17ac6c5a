use std::arch::asm;
use std::arch::x86_64::{__cpuid, _rdtsc};

use super::{CallKind, KernelEntry, Registers};

pub(crate) const STACK_POINTER: gimli::Register = gimli::X86_64::RSP;
pub(crate) const FRAME_POINTER: gimli::Register = gimli::X86_64::RBP;
pub(crate) const RETURN_ADDRESS: gimli::Register = gimli::X86_64::RA;
pub(crate) const UNWIND_DIALECT: gimli::Vendor = gimli::Vendor::Default;

/// A call pushes its return address, so the caller's frame begins right above that.
pub(crate) const HAS_LINK_REGISTER: bool = false;

/// Whether another core's stores can be seen in another order than they were made in.
pub(crate) const IS_WEAKLY_ORDERED: bool = false;

/// The length of a vector in words, where that depends on the processor.
pub(crate) fn scalable_vector_words() -> Option<isize> {
    None
}

/// The registers of the function that this is inlined into.
#[inline(always)]
pub(crate) fn registers() -> Registers {
    let (pc, sp, fp);
    // SAFETY: it only copies registers. The outputs are named so that none of them is `rbp`.
    unsafe {
        asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
            out("rax") pc, out("rcx") sp, out("rdx") fp,
            options(nomem, nostack, preserves_flags),
        );
    }
    Registers { pc, sp, fp }
}

/// A return address as it lies on the stack, as an address of code.
pub(crate) fn code_address(saved: usize) -> usize {
    saved
}

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _rdtsc() }
}

/// The kernel's name for the counter.
pub(crate) const CLOCK_SOURCE: &str = "tsc";

/// Whether the counter ticks at one rate.
pub(crate) fn cycles_are_steady() -> bool {
    const POWER_LEAF: u32 = 0x8000_0007;
    __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & 1 << 8 != 0
}

/// # Safety
/// The arguments are valid for that system call.
pub(crate) unsafe fn system_call(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the caller's promise. The kernel changes only these registers.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// The registers at which a signal came.
pub(crate) fn interrupted(context: &libc::ucontext_t) -> Registers {
    let get = |register: libc::c_int| context.uc_mcontext.gregs[register as usize] as usize;
    Registers { pc: get(libc::REG_RIP), sp: get(libc::REG_RSP), fp: get(libc::REG_RBP) }
}

/// The link register at which a signal came.
pub(crate) fn interrupted_link(_: &libc::ucontext_t) -> Option<usize> {
    None
}

/// `code_at` reads the bytes at an address.
pub(crate) fn kernel_entry(
    context: &libc::ucontext_t,
    code_at: impl FnOnce(usize) -> Option<[u8; 4]>,
) -> KernelEntry {
    /// The processor sets it when an instruction must be run again.
    const RESUME_FLAG: usize = 1 << 16;
    let get = |register: libc::c_int| context.uc_mcontext.gregs[register as usize] as usize;
    let pc = get(libc::REG_RIP);
    // An interrupt in the middle of a repeated string instruction sets the flag too.
    let repeats =
        |code: [u8; 4]| matches!(code, [0xf3, 0xa4..=0xaf, ..] | [0xf3, 0x48, 0xa4..=0xaf, _]);
    match get(libc::REG_EFL) & RESUME_FLAG {
        // `syscall` leaves its return address in `rcx`.
        0 if get(libc::REG_RCX) == pc => KernelEntry::SystemCall,
        0 => KernelEntry::Interrupt,
        _ if code_at(pc).is_some_and(repeats) => KernelEntry::InterruptOrFault,
        _ => KernelEntry::Fault,
    }
}

/// Where a signal handler returns to. Debuggers know a signal's frame by these very instructions.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn return_from_signal() {
    std::arch::naked_asm!("mov rax, 15", "syscall")
}

/// From this version on, the kernel raises a processor-time timer's signal only on the way back to
/// the program, so that it interrupts no system call.
pub(crate) const KERNEL_WITH_QUIET_TIMERS: (u32, u32) = (5, 10);

/// What the eight bytes before a return address are.
pub(crate) fn call_before(bytes: [u8; 8]) -> Option<CallKind> {
    if let [.., 0xe8, a, b, c, d] = bytes {
        return Some(CallKind::Direct(i32::from_le_bytes([a, b, c, d]) as isize));
    }
    let has_length = |length: usize| {
        let (opcode, operand) = (bytes[8 - length], bytes[9 - length]);
        let index = usize::from(operand & 7 == 4);
        let rest = match (operand >> 6, operand & 7) {
            (0, 5) => 4,
            (0, _) => index,
            (1, _) => index + 1,
            (2, _) => index + 4,
            _ => 0,
        };
        opcode == 0xff && operand >> 3 & 7 == 2 && length == 2 + rest
    };
    (2..=7).any(has_length).then_some(CallKind::Indirect)
}

/// Whether code that begins so only jumps on to a function of another module.
pub(crate) fn is_linker_stub(bytes: [u8; 8]) -> bool {
    let code = bytes.strip_prefix(&[0xf3, 0x0f, 0x1e, 0xfa]).unwrap_or(&bytes);
    matches!(code, [0xff, 0x25, ..] | [0xf2, 0xff, 0x25, ..] | [0x41, 0xbb, ..])
}
