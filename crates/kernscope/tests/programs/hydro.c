// Two OpenMP loops, one with a constant, a switch and a callee, to be edited and compared.
#include <stdio.h>

enum { CELLS = 40000 };
double cells[CELLS];

__attribute__((noinline)) static double limiter(double slope) { return slope * 0.75; }

void fluxes(int scheme) {
#pragma omp parallel for // @fluxes
  for (int i = 0; i < CELLS; i++) {
    double value = limiter(cells[i]);
    switch ((scheme + i) % 6) {
    case 0: value += 1.5; break;
    case 1: value -= i; break;
    case 2: value *= value; break;
    case 3: value /= 3; break;
    case 4: value = -value; break;
    }
    /* edit */
    cells[i] = value;
  }
}

void bounds(void) {
#pragma omp parallel for // @bounds
  for (int i = 0; i < CELLS; i++) cells[i] = cells[i] * 0.125 + 0.25;
}

int main(int argc, char **argv) {
  for (int step = 0; step < 5; step++) fluxes(argc), bounds();
  printf("%g\n", cells[7]);
}
