// Declares the work of OpenMP loops and of regions, rightly and wrongly.
#include <kernscope.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static void loop(int us) {
#pragma omp parallel // @loop
  usleep(us);
}

static void *worker(void *unused) {
  KERNSCOPE_REGION("worker");
  KERNSCOPE_REGION_WORK(700, 0);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "wrongly")) {
    KERNSCOPE_REGION_WORK(1, 1);
    {
      KERNSCOPE_REGION("empty");
      KERNSCOPE_KERNEL_WORK(1, 1);
    }
    KERNSCOPE_REGION("team");
#pragma omp parallel
    KERNSCOPE_REGION_WORK(1, 1);
    return 0;
  }
  for (int step = 0; step < 4; step++) {
    KERNSCOPE_REGION("step"); // @step
    // The calls that declare nothing are the long ones.
    if (step % 2) KERNSCOPE_KERNEL_WORK(8e6, 2000000);
    loop(step % 2 ? 100 : 20000);
    if (step == 3) KERNSCOPE_REGION_WORK(100, 10), KERNSCOPE_REGION_WORK(200, 20);
  }
  KERNSCOPE_PAUSE();
  KERNSCOPE_KERNEL_WORK(5e9, 5e9);
  loop(0);
  KERNSCOPE_RESUME();
  loop(0);

  for (int size = 1; size <= 3; size++) {
    KERNSCOPE_KERNEL_WORK(1000 * size, 9e18);
#pragma omp parallel // @growing
    usleep(10);
  }
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, worker, NULL);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
