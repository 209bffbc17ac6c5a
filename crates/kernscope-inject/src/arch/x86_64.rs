macro_rules! jump_after {
    ($name:ident, $note:ident, caller) => {
        $crate::arch::jump_after!($name, $note, "mov rdi, [rsp + 56]");
    };
    ($name:ident, $note:ident, saved_first) => {
        $crate::arch::jump_after!($name, $note, "lea rcx, [rsp + 48]");
    };
    ($name:ident, $note:ident $(, $prepare:literal)?) => {
        // Seven pushes leave the stack aligned.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".irp saved, rdi, rsi, rdx, rcx, r8, r9, rax", "push \\saved", ".endr",
                $($prepare,)?
                "call {note}",
                "mov r11, rax",
                ".irp saved, rax, r9, r8, rcx, rdx, rsi, rdi", "pop \\saved", ".endr",
                "jmp r11",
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
            std::arch::naked_asm!("mov rsi, [rsp]", "jmp {}", sym $inner)
        }
    };
}

pub(crate) use {jump_after, jump_with_caller};
