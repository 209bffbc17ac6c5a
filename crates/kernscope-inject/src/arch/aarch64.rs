//! `hint 34` is `bti c`, which marks a place that may be called through a pointer. A function that
//! is so marked also accepts a jump through `x16`.

macro_rules! jump_after {
    ($name:ident, $note:ident, caller) => {
        $crate::arch::jump_after!($name, $note, "mov x0, x30");
    };
    ($name:ident, $note:ident, saved_first) => {
        $crate::arch::jump_after!($name, $note, "add x3, sp, 16");
    };
    ($name:ident, $note:ident $(, $prepare:literal)?) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "hint 34",
                "stp x29, x30, [sp, -80]!",
                ".cfi_def_cfa_offset 80", ".cfi_offset x29, -80", ".cfi_offset x30, -72",
                "mov x29, sp",
                "stp x0, x1, [sp, 16]", "stp x2, x3, [sp, 32]",
                "stp x4, x5, [sp, 48]", "stp x6, x7, [sp, 64]",
                $($prepare,)?
                "bl {note}",
                "mov x16, x0",
                "ldp x0, x1, [sp, 16]", "ldp x2, x3, [sp, 32]",
                "ldp x4, x5, [sp, 48]", "ldp x6, x7, [sp, 64]",
                "ldp x29, x30, [sp], 80",
                ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
                "br x16",
                ".cfi_endproc",
                note = sym $note,
            )
        }
    };
}

macro_rules! jump_with_caller {
    ($name:ident, $inner:ident) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc", "hint 34", "mov x1, x30", "b {}", ".cfi_endproc",
                sym $inner,
            )
        }
    };
}

pub(crate) use {jump_after, jump_with_caller};
