// For scopes.rs: as a program, the cost of a scope; as a library, that of a launch under a script.
#include "../tests/programs/hooks.h"
#include <kernscope.h>
#include <time.h>

enum { COUNT = 200000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// The first launch sees the site, and is not timed.
double ns_per_launch(void) {
  void (*begin)(const char *, uint32_t, uint64_t *) = hook("begin_parallel_for"), (*end)(uint64_t) = hook("end_parallel_for");
  double start = 0;
  for (volatile int i = 0; i <= COUNT; i++) {
    uint64_t id;
    begin("kernel", 0, &id), end(id);
    if (i == 0) start = now();
  }
  return (now() - start) / COUNT;
}

int main(void) {
  KERNSCOPE_REGION("outer");
  double start = now();
  for (int i = 0; i < 5 * COUNT; i++) {
    KERNSCOPE_INSTRUMENT;
    __asm__ volatile("" ::: "memory");
  }
  printf("%f\n", (now() - start) / (5 * COUNT));
}
