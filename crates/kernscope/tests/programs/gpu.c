// A GPU program, for fake_cuda.c or fake_rocprofiler.c. Device times are given in ns.
#include "hooks.h"
#include <signal.h>
#include <string.h>

void gpu_start(void), gpu_launch(const char *name, int ns, int device), gpu_copy(int bytes, int ns), gpu_set(int bytes, int ns);
void gpu_capture(int is_on), gpu_replay(void), gpu_wait(void), gpu_resume(void), gpu_range(const char *name);

int main(int argc, char **argv) {
#define IS(mode) (argc > 1 && !strcmp(argv[1], mode))
  gpu_start();
  gpu_copy(4096, 300); // @copy
  gpu_set(512, 100);   // @set
  if (IS("resume")) gpu_resume();
  HOOK("push_profile_region", const char *)("step");
  for (int i = 1; i <= 3; i++) {
    gpu_launch("_Z7stencilIdEvPT_", 1000 * i, 0); // @first
    gpu_launch("_Z7stencilIdEvPT_", 500, 1);      // @second
  }
  HOOK("pop_profile_region", void)();
  gpu_wait(); // @wait
  if (IS("killed")) raise(SIGKILL);

  gpu_range("tail");
  uint64_t id;
  HOOK("begin_parallel_reduce", const char *, uint32_t, uint64_t *)("sum", 2u << 24, &id); // @kokkos
  gpu_launch("partial_sums", 70, 0);
  gpu_launch("final_sum", 30, 0);
  HOOK("end_parallel_reduce", uint64_t)(id);
  gpu_launch("dropped", 1, 0);
  gpu_launch("dropped", 1, 0);
  gpu_range(NULL);

  gpu_capture(1);
  gpu_launch("in_graph", 40, 0); // @captured
  gpu_capture(0);
  gpu_replay();
  gpu_replay();
}
