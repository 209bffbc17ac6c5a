#include <stddef.h>

enum { MIB = 1 << 20 };
void gpu_start(void);
int hipSetDevice(int), hipMalloc(void **, size_t), hipHostMalloc(void **, size_t), hipFree(void *);

int main(void) {
  void *first, *second, *staging;
  gpu_start();
  hipMalloc(&first, MIB); // @first
  hipHostMalloc(&staging, 4096); // @staging
  hipSetDevice(3);
  hipMalloc(&second, 2 * MIB); // @second
  hipFree(first);
  return hipMalloc(&first, 5ull << 30); // @refused
}
