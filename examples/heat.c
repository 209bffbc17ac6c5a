// Heat spreading over a plate: three OpenMP loops, and nothing that knows of kernscope.
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1024, STEPS = 400 };
typedef double Row[SIZE];

static void set_bounds(Row *plate) {
#pragma omp parallel for
  for (int i = 0; i < SIZE; i++) plate[0][i] = plate[i][0] = 100;
}

static void diffuse(Row *from, Row *to) {
#pragma omp parallel for
  for (int i = 1; i < SIZE - 1; i++)
    for (int j = 1; j < SIZE - 1; j++)
      to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
}

static double mean(Row *plate) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++) sum += plate[i][j];
  return sum / SIZE / SIZE;
}

int main(void) {
  Row *plates[2] = {calloc(SIZE, sizeof(Row)), calloc(SIZE, sizeof(Row))};
  if (!plates[0] || !plates[1]) return 1;
  for (int step = 1; step <= STEPS; step++) {
    set_bounds(plates[step % 2]);
    diffuse(plates[step % 2], plates[1 - step % 2]);
    if (step % 100 == 0) printf("step %d: mean %.4f\n", step, mean(plates[1 - step % 2]));
  }
}
