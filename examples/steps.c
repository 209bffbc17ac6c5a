// Ten steps, each a region that holds one kernel.
#include "kernscope.h"
double u[1 << 20];

int main(void) {
  for (int step = 0; step < 10; step++) {
    KERNSCOPE_REGION("step");
#pragma omp parallel for
    for (int i = 0; i < 1 << 20; i++) u[i] += i;
  }
}
