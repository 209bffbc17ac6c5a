// Keeps LIVE values in registers at once, so that it spills under a limit.
#ifdef __NVCC__
#define THREAD threadIdx.x
#else
#define THREAD __builtin_amdgcn_workitem_id_x()
#endif

template <int LIVE> __attribute__((global)) void mix(double *v, int steps) {
    double held[LIVE];
#pragma unroll
    for (int k = 0; k < LIVE; ++k) held[k] = v[THREAD + 64 * k];
#pragma unroll 1
    for (int step = 0; step < steps; ++step)
#pragma unroll
        for (int k = 0; k < LIVE; ++k) held[k] = held[k] * held[(k + 3) % LIVE] + 0.5;
#pragma unroll
    for (int k = 0; k < LIVE; ++k) v[THREAD + 64 * k] = held[k];
}

template __attribute__((global)) void mix<4>(double *, int);
template __attribute__((global)) void mix<36>(double *, int);
template __attribute__((global)) void mix<50>(double *, int);
