// Stacks that are hard to name. It is linked against launcher.c.
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#ifdef __clang__
#define FRAME __attribute__((noinline)) void
#else
#define FRAME __attribute__((noipa)) void
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
void launch(const char *label);

static inline void inlined_wrapper(const char *label) {
  launch(label); // @in_wrapper
  KEEP(label);
}

FRAME ends_in_launch(void) {
  launch("tail"); // @tail
}

FRAME ends_in_that(void) { ends_in_launch(); }

FRAME ends_in_either(int which) {
  if (which) {
    KEEP(1);
    launch("either"); // @either
  } else {
    __asm__ volatile("nop");
    launch("or"); // @or
  }
}

FRAME varying(int size) {
  KEEP(alloca(size));
  inlined_wrapper("varying");
}

FRAME realigned(int size) {
  _Alignas(64) char aligned[64];
  char sized[size];
  KEEP(aligned);
  KEEP(sized);
  inlined_wrapper("realigned");
}

FRAME on_fiber(void) {
  inlined_wrapper("fiber"); // @fiber
}

int main(int argc, char **argv) {
  (void)argv;
  inlined_wrapper("same"); // @first
  inlined_wrapper("same"); // @second
  ends_in_launch();
  ends_in_that();
  ends_in_either(argc);
  for (int i = 1; i <= 500; i++) {
    varying(i % 7 * 48 + 1);   // @varying_first
    varying(i % 5 * 48 + 1);   // @varying_second
    realigned(i % 7 * 48 + 1); // @realigned_first
    realigned(i % 5 * 48 + 1); // @realigned_second
  }
  ucontext_t home, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  fiber.uc_link = &home;
  makecontext(&fiber, on_fiber, 0);
  swapcontext(&home, &fiber);
}
