/* Loops that reach VALUE as only Arm's code does: at a distance from another constant, through a slot
   of the module's own, and as one number for every lane of a vector. */
#ifdef TABLE
const double elsewhere[2] = {VALUE, 1};
#else
#ifdef MOVED
const char unrelated[5000] = "moves the data to another page";
#endif
extern const double elsewhere[2];
static const double first[2] = {1, 2}, second[2] = {VALUE, 3};
volatile int choice;
double values[64];

__attribute__((noinline)) void by_anchor(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) values[i] += first[choice] * second[choice];
}

__attribute__((noinline)) void by_slot(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) values[i] += elsewhere[choice];
}

__attribute__((noinline)) void by_lanes(void) {
#pragma omp parallel for simd
  for (int i = 0; i < 64; i++) values[i] *= VALUE + 0.1234567;
}

int main(void) { by_anchor(), by_slot(), by_lanes(); }
#endif
