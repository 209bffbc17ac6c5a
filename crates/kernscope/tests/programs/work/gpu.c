// Declares the work of kernels that a device times, for fake_cuda.c or fake_rocprofiler.c.
#include "../gpu.h"
#include "../hooks.h"
#include <kernscope.h>

int main(int argc, char **argv) {
  gpu_start();
  // One line launches three kernels, and a copy comes between each and its declaration.
  const char *names[] = {"triad", "copy", "undeclared"};
  for (int i = 0; i < 6; i++) {
    if (i % 3 < 2) KERNSCOPE_KERNEL_WORK(i % 3 ? 200000 : 3000000, i % 3 ? 0 : 250000);
    gpu_copy(4000, 500);
    gpu_launch(names[i % 3], i < 3 ? 2000 : 4000, 0); // @launch
  }
  gpu_launch("triad", 90000, 0);

  uint64_t id;
  KERNSCOPE_KERNEL_WORK(8000, 1000);
  HOOK("begin_parallel_reduce", const char *, uint32_t, uint64_t *)("sum", 2u << 24, &id);
  gpu_launch("partial_sums", 70, 0);
  gpu_launch("final_sum", 30, 0);
  HOOK("end_parallel_reduce", uint64_t)(id);

  for (int i = 0; i < 2; i++) {
    {
      KERNSCOPE_REGION("solve");
      KERNSCOPE_REGION_WORK(4e12, 0);
      gpu_launch("first_half", 2000000000, 0);
      gpu_launch("second_half", 2000000000, 0);
    }
    KERNSCOPE_REGION("sometimes");
    if (i && argc > 1) KERNSCOPE_REGION_WORK(1, 1);
    gpu_launch("other", 10, 0);
  }
  if (argc > 1) {
    gpu_capture(1);
    gpu_launch("in_graph", 40, 0);
    gpu_launch("also_in_graph", 40, 0);
    gpu_capture(0);
    KERNSCOPE_KERNEL_WORK(1, 1);
    gpu_replay();
    gpu_launch("after_graph", 10, 0);
  }
  gpu_wait();
}
