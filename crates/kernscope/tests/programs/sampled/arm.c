// The frames that only Arm has: a return address that stays in its register, and a frame whose size
// depends on the length of a vector.
#include <arm_sve.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

#define FOR(ms) for (double until = cpu_ms() + (ms); cpu_ms() < until;)
#define APART __attribute__((noinline))

APART void leaf(void) {
  long turns = 1000000;
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
}

// As in OpenBLAS, it has no unwind rules at all, and moves the stack pointer.
void kernel(void);
__asm__(".text\n.globl kernel\n.type kernel, %function\nkernel:\n"
        "sub sp, sp, 176\nmov x9, 0x100000\n1: subs x9, x9, 1\nb.ne 1b\n"
        "add sp, sp, 176\nret\n.size kernel, .-kernel");

APART void calls_leaf(void) { FOR(200) leaf(); }
APART void calls_kernel(void) { FOR(200) kernel(); }  // @kernel

APART double keeps_a_vector(double *numbers) {
  svfloat64_t kept = svld1(svptrue_b64(), numbers);
  __asm__ volatile("" : "+w"(kept));
#pragma omp parallel num_threads(1)  // @region
  leaf();
  FOR(200) leaf();
  return svaddv(svptrue_b64(), kept);
}

APART void naps(void) {
  static struct timespec time = {0, 400000000};
  syscall(SYS_nanosleep, &time, 0);  // @nap
  getpid();
}

int main(void) {
  static double numbers[32];
  calls_leaf();
  calls_kernel();
  numbers[0] = keeps_a_vector(numbers);
  naps();
  return numbers[0];
}
