// Each way to get memory from CUDA's runtime, and a request that fails.
#include "spin.cuh"

int main() {
  const size_t MIB = 1 << 20;
  alignas(4096) static char buffer[1 << 16];
  void *kept, *work, *managed, *pinned, *rows, *queued;
  size_t pitch;
  cudaPitchedPtr box;
  spin<int><<<1, 1>>>(0); // @kernel calls=1
  check(cudaMalloc(&kept, 8 * MIB));                    // @memory count=1 at_peak_bytes=8388608 unfreed_bytes=8388608
  check(cudaMallocPitch(&rows, &pitch, 1000, 10));      // @memory count=1 at_peak_bytes=rows unfreed_bytes=0
  check(cudaMalloc3D(&box, cudaExtent{1000, 10, 3}));   // @memory count=1 at_peak_bytes=box unfreed_bytes=0
  check(cudaMallocAsync(&queued, 2 * MIB, 0));          // @memory count=1 at_peak_bytes=2097152 unfreed_bytes=0
  check(cudaMallocManaged(&managed, 3 * MIB));          // @memory count=1 at_peak_bytes=3145728 unfreed_bytes=0
  check(cudaMallocHost(&pinned, 5 * MIB));              // @memory count=1 at_peak_bytes=5242880 unfreed_bytes=0
  check(cudaHostRegister(buffer, sizeof buffer, 0));    // @memory count=1 at_peak_bytes=65536 unfreed_bytes=0
  for (int step = 0; step < 5; step++) {
    check(cudaMalloc(&work, MIB)); // @memory count=5 repeats=4 at_peak_bytes=1048576 unfreed_bytes=0
    check(cudaFree(work));
  }
  check(cudaFree(rows)), check(cudaFree(box.ptr)), check(cudaFreeAsync(queued, 0)), check(cudaFree(managed));
  check(cudaFreeHost(pinned)), check(cudaHostUnregister(buffer)), check(cudaDeviceSynchronize());
  int status = cudaMalloc(&work, MIB << 22); // @refused bytes=4398046511104
  std::printf("{\"rows\": %zu, \"box\": %zu, \"status\": %d}\n", pitch * 10, box.pitch * 30, status);
}
