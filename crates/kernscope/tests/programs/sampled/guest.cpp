// Does what a sampler could disturb, and prints what it saw. The output must not change.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

static std::atomic<int> faults, own_ticks;

template <class Step> static void repeat_for(double ms, Step step) {
  for (double until = cpu_ms() + ms; cpu_ms() < until;) step();
}

static void sleeps() {
  timespec brief = {0, 1000};
  sigset_t all;
  sigfillset(&all);
  repeat_for(150, [&] {
    faults += nanosleep(&brief, nullptr) != 0 || poll(nullptr, 0, 0) != 0;
    faults += sigtimedwait(&all, nullptr, &brief) != -1 || errno != EAGAIN;
  });
}

static void allocates_and_throws() {
  repeat_for(150, [] {
    std::vector<std::string> texts(50, std::string(rand() % 5000, 'x'));
    try {
      throw std::runtime_error(texts[0]);
    } catch (const std::exception &) {
    }
  });
}

static void loads_and_unloads() {
  repeat_for(200, [] {
    void *library = dlopen("libz.so.1", RTLD_NOW);
    using Sum = unsigned long (*)(unsigned long, const void *, unsigned);
    static char bytes[1 << 16];
    reinterpret_cast<Sum>(dlsym(library, "adler32"))(1, bytes, sizeof bytes);
    dlclose(library);
  });
}

static void keeps_errno_and_flags() {
  errno = EDOM;
  feclearexcept(FE_ALL_EXCEPT);
  for (volatile long turn = 0; turn < 30000000; turn = turn + 1) {
  }
  faults += errno != EDOM || fetestexcept(FE_ALL_EXCEPT);
}

// A signal's frame would not fit in what is left of this stack.
static void runs_on_a_tiny_stack() {
  char *pages = static_cast<char *>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages, 4096, PROT_NONE);
  static ucontext_t outside, inside;
  getcontext(&inside);
  inside.uc_stack = {pages + 4096, 0, 768};
  inside.uc_link = &outside;
  makecontext(&inside, [] {
    for (volatile long turn = 0; turn < 30000000; turn = turn + 1) {
    }
  }, 0);
  swapcontext(&outside, &inside);
}

static void has_a_small_signal_stack() {
  static char bytes[16384];
  stack_t before, own = {bytes, 0, sizeof bytes}, after;
  sigaltstack(&own, &before);
  BURN(30);
  sigaltstack(&before, &after);
  printf("signal stacks: %d %d\n", before.ss_flags, after.ss_sp == bytes && after.ss_size == sizeof bytes);
}

static void has_its_own_profiler() {
  signal(SIGPROF, [](int) { own_ticks++; });
  itimerval every = {{0, 5000}, {0, 5000}}, never = {};
  setitimer(ITIMER_PROF, &every, nullptr);
  BURN(60);
  setitimer(ITIMER_PROF, &never, nullptr);
  int handled = 0;
  for (int number = 1; number <= SIGRTMAX; number++) {
    struct sigaction action;
    handled += sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  }
  printf("own ticks: %d, handlers: %d\n", own_ticks > 0, handled);
}

static void forks() {
  for (int at = 0; at < 8; at++) {
    pid_t child = fork();
    if (!child) {
      BURN(20);  // @child
      if (at % 2) execlp("true", "true", nullptr);
      _exit(0);
    }
    int status;
    faults += waitpid(child, &status, 0) != child || status != 0;
  }
}

int main(int count, char **) {
  std::vector<std::thread> threads;
  for (auto work : {sleeps, allocates_and_throws, loads_and_unloads, keeps_errno_and_flags})
    threads.emplace_back(work);
  for (auto &thread : threads) thread.join();
  threads.clear();
  threads.emplace_back(allocates_and_throws);
  // glibc tells each thread of this with the signal that the sampler shares.
  for (int at = 0; at < 20; at++) faults += setegid(getegid()) != 0;
  forks();
  threads[0].join();
  // A sanitizer's own frames need more room.
  if (count == 1) runs_on_a_tiny_stack();
  has_a_small_signal_stack();
  has_its_own_profiler();
  printf("faults: %d\n", faults.load());
}
