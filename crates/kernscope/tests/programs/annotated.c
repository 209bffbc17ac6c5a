// kernscope.h, as C or as C++. The kernels are OpenMP regions.
#include <kernscope.h>
#include <stdio.h>
#include <unistd.h>

static int counter;
#define KERNEL _Pragma("omp parallel") { __atomic_add_fetch(&counter, 1, __ATOMIC_RELAXED); }

static void jacobi(int has_second) {
  KERNSCOPE_REGION("JACOBI"); // @jacobi
  for (int repetition = 0; repetition < 4; repetition++) {
    KERNEL // @jacobi_1
    for (int k = 0; k < 3; k++)
      KERNEL // @jacobi_k
    if (has_second)
      KERNEL // @jacobi_2
  }
}

static void lone(const char *name, int repetitions) {
  KERNSCOPE_PUSH(name);
  KERNSCOPE_REPETITIONS(repetitions);
  for (int i = 0; i < 6; i++) KERNEL
  KERNSCOPE_POP();
}

static void refine(int depth) {
  KERNSCOPE_INSTRUMENT; // @refine
  usleep(2000);
  if (depth > 1) refine(depth - 1);
}

static void step(void) {
  KERNSCOPE_INSTRUMENT // @step
  {
    KERNSCOPE_SUBKERNEL("by hand");
    KERNEL
  }
  refine(3);
}

static const char *framework(void) { return kernscope_site_name("framework"); }

int main(int argc, char **argv) {
  KERNSCOPE_REGION("all");
  printf("%s\n", KERNSCOPE_AUTO_LABEL); // @label
  if (argc > 1 && *argv[1] == 'n') puts(framework()); // @named
  for (int i = 0; i < 5; i++) step();
  KERNSCOPE_PAUSE();
  lone("paused", 6);
  usleep(50000);
  KERNSCOPE_RESUME();
  jacobi(argc == 1);
  lone("ONCE", 6);
  lone("TWICE", 3);
  return 0;
}
