// Launches 5 kernels inside a region, and then ends, forks or waits as its argument says.
#define _GNU_SOURCE
#include "hooks.h"
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);
static volatile sig_atomic_t signals;

static void launch(const char *label, long times) {
  for (uint64_t id; times-- > 0;) begin(label, 0, &id), end(id);
}

static void many_labels(long count) {
  for (char label[40]; count-- > 0; launch(label, 1)) sprintf(label, "label %ld", count);
}

static void *work(void *times) { return launch("thread", (long)times), NULL; }
static void *cancelled(void *unused) { return pthread_cancel(pthread_self()), many_labels(20000), pthread_testcancel(), unused; }

// Each new size is a new unwind, which asks the loader.
static void *varying(void *unused) {
  for (long i = 0; !signals; i++) {
    volatile char room[1 + i % 40000 * 16];
    room[0] = 0, launch("varying", 1);
  }
  return unused;
}

static void count(int signal) { signals += signal > 0; }
static void ready(void) { printf("%d\n", getpid()), fflush(stdout); }

static long peak_kib(void) {
  struct rusage usage;
  return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
}

int main(int argc, char **argv) {
  begin = hook("begin_parallel_for"), end = hook("end_parallel_for");
  void (*pop)(void) = hook("pop_profile_region"), (*push)(const char *) = hook("push_profile_region");
  if (argc > 2) clearenv();
  errno = EDOM;
  feclearexcept(FE_ALL_EXCEPT);
  push("all");
  launch("before", 5);
  if (errno != EDOM || fetestexcept(FE_ALL_EXCEPT) || dup(0) != 3 || close(3)) return puts("disturbed"), 1;
  pthread_t threads[64];
#define IS(mode) (argc > 1 && !strcmp(argv[1], mode))
  if (IS("abort")) abort();
  if (IS("exit")) exit(3);
  if (IS("_exit")) _exit(4);
  if (IS("exec")) execl(argv[0], argv[0], NULL);
  if (IS("hang")) begin("hung", 0, &(uint64_t){0}), ready(), pause();
  if (IS("count")) {
    signal(SIGINT, count), signal(SIGUSR1, count), ready();
    while (!signals) usleep(1000);
    for (int i = 0; i < 30; i++) usleep(10000);
    printf("%d signals\n", signals);
  }
  if (IS("close")) close_range(3, ~0u, 0), chdir("/"), many_labels(20000);
  if (IS("threads")) {
    for (int i = 0; i < 64; i++) pthread_create(&threads[i], NULL, work, (void *)1000);
    for (int i = 0; i < 64; i++) pthread_join(threads[i], NULL);
  }
  if (IS("fork")) {
    pthread_create(threads, NULL, work, (void *)1000000);
    for (int i = 0; i < 20; i++)
      if (!fork()) launch("child", 2), pop(), exit(0);
    while (wait(NULL) > 0) {}
    pthread_join(threads[0], NULL);
  }
  for (int i = 0; IS("forks") && i < 5; i++)
    if (fork() ? wait(NULL), 0 : 1) launch("child", 2), pop(), exit(0);
  if (IS("cancel")) pthread_create(threads, NULL, cancelled, NULL), pthread_join(threads[0], NULL);
  if (IS("small")) {
    pthread_attr_t small;
    pthread_attr_init(&small), pthread_attr_setstacksize(&small, 20 << 10);
    pthread_create(threads, &small, work, (void *)1), pthread_join(threads[0], NULL);
  }
  if (IS("racing")) {
    pthread_create(threads, NULL, varying, NULL);
    for (int i = 0; i < 300; i++)
      if (fork() ? wait(NULL), 0 : 1) alarm(20), launch("child", 1), pop(), _exit(0);
    signals = 1, pthread_join(threads[0], NULL);
  }
  if (IS("grow")) {
    long peaks[2];
    for (int round = 0; round < 10; round++) {
      for (int i = 0; i < 10000; i++) many_labels(100);
      for (int i = 0; i < 200; i++) pthread_create(threads, NULL, work, (void *)1), pthread_join(threads[0], NULL);
      peaks[round > 0] = peak_kib();
    }
    printf("%ld\n", peaks[1] - peaks[0]);
  }
  launch("after", 1);
  pop();
}
