// A hand-written kernel with wrong unwind rules and a large frame, as OpenBLAS has.
#include "burn.h"

void kernel(void);
#ifdef __aarch64__
__asm__(
    ".globl kernel\n.type kernel, %function\nkernel:\n.cfi_startproc\n"
    "sub sp, sp, 32768\nmov x9, 0x300000\n1: subs x9, x9, 1\nb.ne 1b\n"
    "add sp, sp, 32768\nret\n.cfi_endproc\n.size kernel, .-kernel");
#else
__asm__(
    ".globl kernel\n.type kernel, @function\nkernel:\n.cfi_startproc\n"
    "push %rbx\nmov %rsp, %rbx\nsub $32768, %rsp\nand $-4096, %rsp\nmov $3000000, %ecx\n"
    "1: dec %ecx\njnz 1b\n"
    "mov %rbx, %rsp\npop %rbx\nret\n.cfi_endproc\n.size kernel, .-kernel");
#endif

// Leaves its return addresses where the kernel's frame will be.
__attribute__((noinline)) int litter(int depth) {
  volatile char pad[200];
  pad[0] = depth ? litter(depth - 1) : 0;
  return pad[0];
}

__attribute__((noinline)) void solve(void) {
  for (double until = cpu_ms() + 200; cpu_ms() < until;) {
    litter(100);
    kernel();  // @call
  }
}

int main(void) {
  solve();
  return litter(0);
}
