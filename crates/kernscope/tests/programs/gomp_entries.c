// Calls each GOMP_parallel* function that today's gcc does not, as other gcc versions would.
#include <stdbool.h>
#include <stdio.h>

typedef void Body(void *);
void GOMP_parallel_end(void), GOMP_loop_end_nowait(void), GOMP_sections_end_nowait(void);
bool GOMP_loop_runtime_next(long *, long *);
unsigned GOMP_sections_next(void);

static void add(void *total, long amount) { __atomic_add_fetch((long *)total, amount, __ATOMIC_RELAXED); }
static void member(void *total) { add(total, 1); }
static void loop(void *total) {
  for (long from, to; GOMP_loop_runtime_next(&from, &to);) add(total, to - from);
  GOMP_loop_end_nowait();
}
static void sections(void *total) {
  while (GOMP_sections_next()) add(total, 1);
  GOMP_sections_end_nowait();
}

#define CALL(name, body, types, ...)                                                               \
  void name(Body *, void *, unsigned UNPACK types);                                                \
  long name##_total = 0;                                                                           \
  name(body, &name##_total, 2, ##__VA_ARGS__)
#define UNPACK(...) __VA_OPT__(, ) __VA_ARGS__
#define SHOW(name) printf(#name " %ld\n", name##_total)
#define WHOLE(name, ...) CALL(name, __VA_ARGS__), SHOW(name)
#define SPLIT(name, body, ...) CALL(name, body, __VA_ARGS__), body(&name##_total), GOMP_parallel_end(), SHOW(name)
#define CHUNKED (long, long, long, long, unsigned), 0, 100, 1, 7, 0
#define RUNTIME (long, long, long, unsigned), 0, 100, 1, 0
#define CHUNKED_START (long, long, long, long), 0, 100, 1, 7

int main(void) {
  WHOLE(GOMP_parallel, member, (unsigned), 0);
  WHOLE(GOMP_parallel_sections, sections, (unsigned, unsigned), 5, 0);
  WHOLE(GOMP_parallel_loop_static, loop, CHUNKED);
  WHOLE(GOMP_parallel_loop_dynamic, loop, CHUNKED);
  WHOLE(GOMP_parallel_loop_guided, loop, CHUNKED);
  WHOLE(GOMP_parallel_loop_nonmonotonic_dynamic, loop, CHUNKED);
  WHOLE(GOMP_parallel_loop_nonmonotonic_guided, loop, CHUNKED);
  WHOLE(GOMP_parallel_loop_runtime, loop, RUNTIME);
  WHOLE(GOMP_parallel_loop_nonmonotonic_runtime, loop, RUNTIME);
  WHOLE(GOMP_parallel_loop_maybe_nonmonotonic_runtime, loop, RUNTIME);
  SPLIT(GOMP_parallel_start, member, ());
  SPLIT(GOMP_parallel_sections_start, sections, (unsigned), 5);
  SPLIT(GOMP_parallel_loop_static_start, loop, CHUNKED_START);
  SPLIT(GOMP_parallel_loop_dynamic_start, loop, CHUNKED_START);
  SPLIT(GOMP_parallel_loop_guided_start, loop, CHUNKED_START);
  SPLIT(GOMP_parallel_loop_runtime_start, loop, (long, long, long), 0, 100, 1);
}
