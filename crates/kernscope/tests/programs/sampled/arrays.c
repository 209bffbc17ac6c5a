// Touches 1.25 GiB in small pages, and frees them in many calls at the end.
#include <string.h>
#include <sys/mman.h>

enum { COUNT = 40, BYTES = 32 << 20 };

int main(void) {
  char *arrays[COUNT];
  for (int i = 0; i < COUNT; i++) {
    arrays[i] = mmap(0, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(arrays[i], BYTES, MADV_NOHUGEPAGE);
    memset(arrays[i], 1, BYTES);
  }
  for (int i = 0; i < COUNT; i++) munmap(arrays[i], BYTES);
}
