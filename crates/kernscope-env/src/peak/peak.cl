// The kernels that measure a device. `REAL` is a vector type, as wide as the device likes.
#ifdef IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void fill(global REAL *a, global REAL *b, global REAL *c) {
  size_t i = get_global_id(0);
  a[i] = b[i] = c[i] = (REAL)(i & 0xffff);
}

kernel void triad(global REAL *restrict a, global const REAL *restrict b, global const REAL *restrict c) {
  size_t i = get_global_id(0);
  a[i] = b[i] + c[i];
}

// A processor reads what it is about to write, so this is often faster than the triad.
kernel void update(global REAL *restrict a, global REAL *restrict b, global REAL *restrict c) {
  size_t i = get_global_id(0);
  a[i] = -a[i], b[i] = -b[i], c[i] = -c[i];
}

// Twelve chains, so that none waits for its last result. Each stays near 2.
#define EACH(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) step(10) step(11)
#define START(n) REAL x##n = one + (REAL)(n);
#define STEP(n) x##n = x##n * factor + one;
#define SUM(n) +x##n
kernel void multiply_add(global REAL *a, global REAL *b, global REAL *c) {
  size_t i = get_global_id(0);
  REAL one = (REAL)(1 + (i >> 30)), factor = one / (REAL)(2);
  EACH(START)
  for (int round = 0; round < ROUNDS; round++) {
    EACH(STEP)
  }
  a[i] = EACH(SUM);
}
