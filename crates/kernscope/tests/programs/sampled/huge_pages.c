// Makes an array anew at each step, in huge pages where the system has them, as NumPy does.
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

enum { BYTES = 256 << 20 };

int main(void) {
  // In a virtual machine, the first touch of memory can take a hundred times as long as later ones.
  double first_ms = 0;
  for (int step = 0; step < 8 || cpu_ms() < 600 + 3 * first_ms; step++) {
    char *array = mmap(0, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(array, BYTES, MADV_HUGEPAGE);
    memset(array, 1, BYTES);  // @touch
    munmap(array, BYTES);
    if (step == 0) first_ms = cpu_ms();
  }
}
