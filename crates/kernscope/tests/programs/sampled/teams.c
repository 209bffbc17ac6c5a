// Loops, tasks and waits inside parallel regions.
#include <omp.h>
#include <unistd.h>

#include "burn.h"

int main(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel for num_threads(4)  // @uneven
  for (int i = 0; i < 4; i++) usleep(i ? 0 : 300000);

#pragma omp parallel num_threads(2)  // @region
  {
#pragma omp for  // @static
    for (int i = 0; i < 2; i++) {
      BURN(100);
    }
#pragma omp for schedule(dynamic) nowait  // @dynamic
    for (int i = 0; i < 2; i++) usleep(50000);
#pragma omp barrier
    if (omp_get_thread_num()) usleep(200000);
#pragma omp barrier  // @barrier
#pragma omp critical  // @critical
    usleep(100000);
#pragma omp barrier
    omp_set_lock(&lock);  // @lock
    usleep(100000);
    omp_unset_lock(&lock);
#pragma omp sections  // @sections
    {
#pragma omp section
      usleep(20000);
#pragma omp section
      usleep(20000);
    }
#pragma omp single nowait
    for (int i = 0; i < 3; i++) {
#pragma omp task  // @outer_task
      {
        usleep(10000);
#pragma omp task untied  // @inner_task
        usleep(60000);
#pragma omp taskwait
      }
    }
  }
}
