// Fills fresh pages, and then only computes, in turns that are much shorter than a sample. It
// makes its array anew in each turn, unless it has an argument.
#include <stdlib.h>
#include <sys/mman.h>

#include "burn.h"

enum { BYTES = 1 << 20 };

int main(int count, char **words) {
  char *array = 0;
  while (cpu_ms() < 900) {
    if (!array) array = malloc(BYTES);
#pragma omp parallel for num_threads(1)  // @fill
    for (int i = 0; i < BYTES; i += 512) ((volatile char *)array)[i] = 1;  // @touch
#pragma omp parallel num_threads(1)  // @compute
    for (volatile int turn = 0; turn < 200000; turn = turn + 1) continue;
    if (count > 1) continue;
    free(array);  // @free
    array = 0;
  }
}
