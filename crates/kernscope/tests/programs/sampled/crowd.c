// Runs the phases that its arguments name. After `fork`, four children run the rest.
#include <omp.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void kernel(void) {
#pragma omp parallel num_threads(1) // @alone
  BURN(600);
}

static void pool(void) {
  BURN(200);
#pragma omp parallel num_threads(2)
  BURN(1);
}

static void uneven(void) {
#pragma omp parallel num_threads(2) // @uneven
  if (omp_get_thread_num()) usleep(500000);
}

static int is_child(void) {
  for (int child = 0; child < 4; child++)
    if (!fork()) return 1;
  while (wait(0) > 0) continue;
  return 0;
}

int main(int count, char **phases) {
  for (int at = 1; at < count; at++) {
    if (!strcmp(phases[at], "kernel")) kernel();
    if (!strcmp(phases[at], "pool")) pool();
    if (!strcmp(phases[at], "uneven")) uneven();
    if (!strcmp(phases[at], "fork") && !is_child()) break;
  }
}
