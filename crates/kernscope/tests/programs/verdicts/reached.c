/* Loops that reach the value of VALUE only through a table of pointers, or only through an IFUNC. */
const int first[2] = {1, 2}, second[2] = {VALUE, 3};
const int *const tables[2] = {first, second};
#ifdef MOVED
const char *const unrelated[3] = {"moves", "the", "data"};
#endif
volatile int choice = 1;
double values[64];

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default"))) void cloned(int i) { values[i] *= VALUE; }
#else
static void clone(int i) { values[i] *= VALUE; }
static void (*choose(void))(int) { return clone; }
__attribute__((ifunc("choose"))) void cloned(int i);
#endif

__attribute__((noinline)) void by_table(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) values[i] += tables[choice][0];
}

__attribute__((noinline)) void by_clones(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) cloned(i);
}

int main(void) {
  by_table();
  by_clones();
}
