// 40 OpenMP kernels of different sizes, half bound by arithmetic and half by memory. `planted`
// does $PLANTED rounds where it usually does 10, and $SCALE sets its size.
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1 << 20 };
static double cells[CELLS];

#define DIVIDE(name, size)                                                                         \
  _Pragma("omp parallel for") for (int i = 0; i < size; i++) cells[i] = 1 / (cells[i] + name);
#define STREAM(name, size)                                                                         \
  _Pragma("omp parallel for") for (int i = 0; i < size; i++) cells[i * 8 % CELLS] += name;
#define PAIR(n)                                                                                    \
  __attribute__((noinline)) static void divide##n(void) { DIVIDE(n, CELLS / (n + 1)) }             \
  __attribute__((noinline)) static void stream##n(void) { STREAM(n, CELLS / (n + 1)) }
#define ALL(each)                                                                                  \
  each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)        \
  each(12) each(13) each(14) each(15) each(16) each(17) each(18) each(19) each(20)
#define CALL(n) divide##n(), stream##n();
ALL(PAIR)

__attribute__((noinline)) static void planted(int rounds, int size) {
#pragma omp parallel
  for (int round = 0; round < rounds; round++)
#pragma omp for
    for (int i = 0; i < size; i++) cells[i] = 1 / (cells[i] + 3);
}

int main(void) {
  int rounds = atoi(getenv("PLANTED")), size = atoi(getenv("SCALE"));
  for (int i = 0; i < CELLS; i++) cells[i] = i;
  for (int step = 0; step < 20; step++) {
    ALL(CALL)
    planted(rounds, size < CELLS ? size : CELLS);
  }
  printf("%g\n", cells[9]);
}
