// Every common form of a parallel region. A comment "@name" marks a line that a test looks for.
#include <omp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
enum { N = 1000 };
double a[N];

NOINLINE void in_tail_position(void) {
#pragma omp parallel for // @tail
  for (int i = 0; i < N; i++) a[i] += 1;
}

// gcc folds this body into the one above.
NOINLINE void twin(void) {
#pragma omp parallel for // @twin
  for (int i = 0; i < N; i++) a[i] += 1;
}

static inline void inlined(double by) {
#pragma omp parallel for // @inlined
  for (int i = 0; i < N; i++) a[i] += by;
}

int main(int argc, char **argv) {
  (void)argv;
  double sum = 0;
  int tasks = 0;
  omp_set_max_active_levels(2);
  for (int step = 0; step < 3; step++) in_tail_position();
  twin();
  inlined(1);
  inlined(2);
#pragma omp parallel num_threads(3) // @block
  {
    a[omp_get_thread_num()] += 1;
  }
#pragma omp parallel for schedule(dynamic) // @dynamic
  for (int i = 0; i < N; i++) a[i] += 2;
#pragma omp parallel for schedule(guided) // @guided
  for (int i = 0; i < N; i++) a[i] += 3;
#pragma omp parallel for schedule(runtime) // @runtime
  for (int i = 0; i < N; i++) a[i] += 4;
#pragma omp parallel sections // @sections
  {
#pragma omp section
    a[0] += 1;
#pragma omp section
    a[1] += 1;
  }
#pragma omp parallel if (argc > 5) // @serialised
  a[5] += 1;
#pragma omp parallel reduction(task, + : tasks) num_threads(2) // @task_reduction
  {
#pragma omp task in_reduction(+ : tasks)
    tasks += 1;
  }
#pragma omp parallel num_threads(2) // @outer
  {
#pragma omp parallel num_threads(2) // @nested
    {
#pragma omp atomic
      a[7] += 1;
    }
  }
#pragma omp teams distribute parallel for num_teams(2) // @teams
  for (int i = 0; i < N; i++) a[i] += 5;
#pragma omp parallel for reduction(+ : sum) // @reduction
  for (int i = 0; i < N; i++) sum += a[i];
  printf("%.1f %d\n", sum, tasks);
}
