// Host code, sleep, a library, threads and a kernel, each for a known time.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

__attribute__((noinline)) void serial(void) {
  BURN(240);  // @serial
}

__attribute__((noinline)) int recursive(int depth) {
  if (depth) return recursive(depth - 1) ^ recursive(0 * rand());
  static int is_done;
  if (!is_done++) BURN(120);  // @recursive
  return rand();
}

// Worker threads often block every signal.
static void *worker(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  BURN(160);  // @worker
  return unused;
}

static void *brief(void *unused) {
  BURN(1);  // @brief
  return unused;
}

__attribute__((noinline)) void outer(void) {
  usleep(400000);  // @sleep
  serial();
#pragma omp parallel num_threads(2)  // @region
  BURN(80);  // @inside
}

int main(int count, char **words) {
  outer();
  if (count > 1) raise(SIGKILL);
  recursive(500);
  pthread_t thread;
  for (int at = 0; at <= 150; at++) {
    pthread_create(&thread, NULL, at ? brief : worker, NULL);
    pthread_join(thread, NULL);  // @join
  }
  static char bytes[1 << 22];
  void *(*volatile fill)(void *, int, size_t) = memset;
  for (double until = cpu_ms() + 100; cpu_ms() < until;)
    if (fill) memset(bytes, (int)until, sizeof bytes - count);  // @library
  return bytes[count] == 1 && words == NULL;
}
