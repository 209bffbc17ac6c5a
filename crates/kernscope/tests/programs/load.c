// Loads under which memory must follow the sites: load MODE COUNT.
#include "hooks.h"
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;
static void (*push)(const char *), (*pop)(void);
static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);

#define KERNEL(name) do { uint64_t id; begin(name, 0, &id); end(id); } while (0)

static void launch(void) {
#pragma omp parallel num_threads(1) // @launch
  sink++;
}

static void steps(long count) {
  for (long step = 0; step < count; step++) {
    char name[32];
    sprintf(name, "step %ld", step);
    push(name);
    launch();
    pop();
  }
}

static void kernels(long count) {
  for (long at = 0; at < 10 * count; at++) {
    char name[64];
    sprintf(name, "part%ld.cpp::%ld::Flux", at % count / 100, 10 + at % count % 100);
    KERNEL(name);
  }
}

static void processes(long count) {
  for (long at = 0; at < count; at++) {
    if (!fork()) launch(), _exit(0);
    wait(0);
  }
}

// One child has another id than its recording says, as in a container: it renames its
// recording to an id that no process has.
static void hidden(long count) {
  int ready[2], go[2];
  char byte, from[4096], to[4096];
  if (pipe(ready) || pipe(go)) exit(1);
  pid_t child = fork();
  if (!child) {
    KERNEL("hidden");
    sprintf(from, "%s/%d-0.ksr", getenv("KERNSCOPE_RECORDING"), getpid());
    sprintf(to, "%s/99999999-0.ksr", getenv("KERNSCOPE_RECORDING"));
    if (rename(from, to) || write(ready[1], "", 1) != 1 || read(go[0], &byte, 1) != 1) _exit(1);
    KERNEL("hidden");
    _exit(0);
  }
  if (read(ready[0], &byte, 1) != 1) exit(1);
  processes(count);
  sprintf(from, "%s/finished.kss", getenv("KERNSCOPE_RECORDING"));
  for (int tries = 0; access(from, F_OK) && tries < 6000; tries++) usleep(10000);
  if (access(from, F_OK) || write(go[1], "", 1) != 1) exit(1);
  waitpid(child, 0, 0);
}

static pthread_barrier_t starving;

static void *late_thread(void *unused) {
  pthread_barrier_wait(&starving);
  KERNEL("late thread");
  return unused;
}

static void nested(int depth) {
  KERNEL("starved");
  if (depth) nested(depth - 1), sink++;
}

// Takes all the memory that there is, and goes on launching from new stacks under new labels.
static void starved(long count) {
  pthread_t thread;
  pthread_barrier_init(&starving, 0, 2);
  pthread_create(&thread, 0, late_thread, 0);
  KERNEL("before");
  setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20});
  void **hoard = 0;
  for (size_t size = 1 << 24; size >= sizeof hoard; size /= 2)
    for (void **more; (more = malloc(size)); hoard = more) *more = hoard;
  pthread_barrier_wait(&starving);
  pthread_join(thread, 0);
  nested(50);
  for (long step = 0; step < count; step++) {
    char name[32];
    sprintf(name, "step %ld", step);
    KERNEL(name);
  }
  for (void **next; hoard; hoard = next) next = *hoard, free(hoard);
  KERNEL("after"); // @after
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  push = HOOK("push_profile_region", const char *), pop = HOOK("pop_profile_region", void);
  begin = HOOK("begin_parallel_for", const char *, uint32_t, uint64_t *);
  end = HOOK("end_parallel_for", uint64_t);
  long count = atol(argv[2]);
  if (!strcmp(argv[1], "launches")) while (count--) launch();
  else if (!strcmp(argv[1], "labels")) steps(count);
  else if (!strcmp(argv[1], "kernels")) kernels(count);
  else if (!strcmp(argv[1], "processes")) processes(count);
  else if (!strcmp(argv[1], "hidden")) hidden(count);
  else if (!strcmp(argv[1], "starved")) starved(count);
  else return 2;
  // The recorder must have left the program room.
  return !(sink = (long)malloc(1 << 20));
}
