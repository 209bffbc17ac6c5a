// For scopes.rs: as a program, the cost of a scope or a `launch`, with declared `work` or without;
// as a library, that of a launch under a script.
#include "../tests/programs/hooks.h"
#include <kernscope.h>
#include <string.h>
#include <time.h>

enum { COUNT = 200000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// The first launch sees the site, and is not timed.
static inline double time_launches(int has_work) {
  void (*begin)(const char *, uint32_t, uint64_t *) = hook("begin_parallel_for"), (*end)(uint64_t) = hook("end_parallel_for");
  double start = 0;
  for (volatile int i = 0; i <= COUNT; i++) {
    uint64_t id;
    if (has_work) KERNSCOPE_KERNEL_WORK(24, 2);
    begin("kernel", 0, &id), end(id);
    if (i == 0) start = now();
  }
  return (now() - start) / COUNT;
}

double ns_per_launch(void) { return time_launches(0); }

static inline double time_scopes(int has_work) {
  double start = now();
  for (int i = 0; i < 5 * COUNT; i++) {
    KERNSCOPE_INSTRUMENT;
    if (has_work) KERNSCOPE_REGION_WORK(24, 2);
    __asm__ volatile("" ::: "memory");
  }
  return (now() - start) / (5 * COUNT);
}

int main(int count, char **words) {
  KERNSCOPE_REGION("outer");
  int has_work = !strcmp(words[count - 1], "work");
  if (count > 1 && !strcmp(words[1], "launch")) printf("%f\n", time_launches(has_work));
  else printf("%f\n", has_work ? time_scopes(1) : time_scopes(0));
}
