// Uses a given amount of processor time, all on the line that asks for it.
#include <time.h>

static inline double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define BURN(ms)                                                  \
  for (double until_ = cpu_ms() + (ms); cpu_ms() < until_;)       \
    for (volatile int turn_ = 0; turn_ < 100000; turn_ = turn_ + 1) \
  (void)0
