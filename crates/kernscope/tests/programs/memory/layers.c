// CUDA's memory as Kokkos and a pool use it. With an argument, the last view does not fit.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { HEADER = 128, MIB = 1 << 20 };
typedef struct { char name[64]; } Space;
typedef void Report(Space, const char *, const void *, uint64_t);
void *pool_get(size_t bytes);

#define REPORT(hook, label, block, bytes) ((Report *)dlsym(RTLD_DEFAULT, hook))((Space){"Cuda"}, label, block, bytes)
#define VIEW(label, bytes) ({ void *block; if (cudaMalloc(&block, HEADER + (bytes))) abort(); REPORT("kokkosp_allocate_data", label, block, bytes); block; })
#define DROP(label, block, bytes) (REPORT("kokkosp_deallocate_data", label, block, bytes), cudaFree(block))

int main(int count, char **words) {
  void *raw;
  cudaMalloc(&raw, 3 * MIB); // @raw
  pool_get(2 * MIB); // @pool
  void *field = VIEW("field", 8 * MIB); // @field
  for (int step = 0; step < 4; step++) {
    void *work = VIEW("work", MIB); // @work
    DROP("work", work, MIB);
  }
  if (count > 1) VIEW("huge", (2ull << 30) - HEADER); // @huge
  DROP("field", field, 8 * MIB);
  cudaDeviceReset();
}
