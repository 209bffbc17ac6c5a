// Built as libc10_cuda.so, it stands for PyTorch's allocator.
#include <cuda_runtime_api.h>

void *pool_get(size_t bytes) {
  void *block = 0;
  return cudaMalloc(&block, bytes) ? 0 : block;
}
