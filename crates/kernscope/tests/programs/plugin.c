// Returns a bit for each thread number in a team of two: 3, unless runtimes were mixed up.
#include <omp.h>

int plugin(void) {
  int seen = 0;
#pragma omp parallel num_threads(2) reduction(| : seen) // @plugin
  seen |= 1 << omp_get_thread_num();
  return seen;
}
