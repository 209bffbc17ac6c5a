// What Kokkos reports between a declaration and the loop that it is for.
#include <kernscope.h>

#include "../hooks.h"

typedef struct { char name[64]; } Space;

static void loop(const char *name) {
  uint64_t id;
  HOOK("begin_parallel_for", const char *, uint32_t, uint64_t *)(name, 0, &id);
#pragma omp parallel
  __asm__ volatile("");
  HOOK("end_parallel_for", uint64_t)(id);
}

static void copy(const char *name, void *to, void *from) {
  Space host = {"Host"};
  HOOK("begin_deep_copy", Space, const char *, void *, Space, const char *, void *, uint64_t)(host, name, to, host, "a", from, 800);
  if (to != from) loop("Kokkos::ViewCopy-1D");
  HOOK("end_deep_copy", void)();
}

int main(void) {
  double a[100], b[100];
  KERNSCOPE_KERNEL_WORK(1600, 100);
  loop("Kokkos::View::initialization [b]");
  copy("b", b, a), copy("mirror", a, a);
  loop("scale");
}
