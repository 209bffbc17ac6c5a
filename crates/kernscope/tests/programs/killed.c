// Launches on three threads until it is killed, the given number of microseconds from its start.
// The file `progress` always has how many launches have begun, and how many have ended.
#include "hooks.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);
static _Atomic uint64_t *progress;

// New labels keep the recording growing, so that a kill can come within any of its writes.
static void *work(void *unused) {
  char label[40];
  for (uint64_t id, i = 0;; i++) {
    sprintf(label, "label %lu", i % 500);
    progress[0]++, begin(label, 0, &id), end(id), progress[1]++;
  }
}

int main(int argc, char **argv) {
  int file = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (ftruncate(file, 16)) return 1;
  progress = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  begin = hook("begin_parallel_for"), end = hook("end_parallel_for");
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000 * atol(argv[1])}, NULL);
  pthread_t thread;
  for (int i = 0; i < 2; i++) pthread_create(&thread, NULL, work, NULL);
  work(NULL);
}
