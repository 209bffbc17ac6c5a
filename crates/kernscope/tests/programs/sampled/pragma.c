// A loop that has its pragma only with -DPARALLEL, and host code that takes HOST_MS.
#include <unistd.h>

#include "burn.h"

__attribute__((noinline)) void relax(void) {
#ifdef PARALLEL
#pragma omp parallel for num_threads(4)
#endif
  for (int i = 0; i < 4; i++) usleep(250000);
}

__attribute__((noinline)) void assemble(void) {
  BURN(HOST_MS);
}

int main(void) {
  relax();
  assemble();
}
