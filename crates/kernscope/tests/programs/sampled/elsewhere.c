// Work and waits that are far from the lead thread's own code. The argument chooses one.
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

void pong(int depth);

void ping(int depth) {
  if (depth) pong(depth - 1);
  else BURN(200);
}

void pong(int depth) { ping(depth - 1); }

void *background(void *ms) {
  BURN(atoi(ms));
  return 0;
}

void keep_to_one_core(void) {
  cpu_set_t one = {0};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

int main(int count, char **words) {
  if (!strcmp(words[1], "deep")) ping(3000);
  if (!strcmp(words[1], "thread")) {
    pthread_t thread;
    pthread_create(&thread, 0, background, words[count - 1]);
    pthread_join(thread, 0);
  }
  if (!strcmp(words[1], "children")) {
    for (int child = 0; child < 4; child++) {
      if (fork()) continue;
      BURN(30);
      return usleep(500000);
    }
    while (wait(0) > 0) continue;
  }
  if (!strcmp(words[1], "workers")) {
    for (int child = 0; child < 4; child++) {
      if (fork()) continue;
#pragma omp parallel num_threads(1)
      usleep(400000);
      return usleep(1200000);
    }
#pragma omp parallel num_threads(1)
    usleep(1);
    while (wait(0) > 0) continue;
  }
  if (!strcmp(words[1], "pool")) {
    keep_to_one_core();
    for (int child = 0; child < 4; child++) {
      if (fork()) continue;
      BURN(150);
      return 0;
    }
    while (wait(0) > 0) continue;
    if (count > 2) usleep(1000 * atoi(words[2]));
  }
  if (!strcmp(words[1], "crowded")) {
    keep_to_one_core();
    pthread_t thread;
    pthread_create(&thread, 0, background, "100000");
    BURN(400);
  }
  if (!strcmp(words[1], "team")) {
    keep_to_one_core();
#pragma omp parallel num_threads(4)
    {
#pragma omp for nowait  // @crowded_loop
      for (int i = 0; i < 4; i++) BURN(200);
    }
  }
  if (!strcmp(words[1], "nested")) {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(2)
    {
      usleep(omp_get_thread_num() * 100000);
      omp_set_nest_lock(&lock);  // @nested
      omp_set_nest_lock(&lock);
      usleep(400000);
      omp_unset_nest_lock(&lock);
      omp_unset_nest_lock(&lock);
    }
  }
  if (!strcmp(words[1], "chain")) {
#pragma omp parallel for num_threads(2) ordered(1) schedule(static, 1)
    for (int i = 0; i < 10; i++) {
#pragma omp ordered depend(sink : i - 1)  // @sink
      usleep(50000);
#pragma omp ordered depend(source)
    }
  }
}
