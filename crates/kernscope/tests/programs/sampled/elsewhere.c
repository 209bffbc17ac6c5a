// Work and waits that are far from the lead thread's own code. The argument chooses one.
#include <pthread.h>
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
  if (!strcmp(words[1], "chain")) {
#pragma omp parallel for num_threads(2) ordered(1) schedule(static, 1)
    for (int i = 0; i < 10; i++) {
#pragma omp ordered depend(sink : i - 1)  // @sink
      usleep(50000);
#pragma omp ordered depend(source)
    }
  }
}
