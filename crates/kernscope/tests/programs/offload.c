#include <stdio.h>

enum { N = 1000 };
static double a[N];

int main(void) {
#pragma omp target enter data map(to : a) // @enter
  for (int step = 0; step < 3; step++) {
#pragma omp target teams distribute parallel for // @resident
    for (int i = 0; i < N; i++) a[i] += 1;
  }
#pragma omp target update from(a[0 : 10]) // @update
#pragma omp target exit data map(from : a) // @exit
#pragma omp target map(tofrom : a) // @mapped
  a[0] += 1;
  printf("%.1f %.1f\n", a[0], a[N - 1]);
}
