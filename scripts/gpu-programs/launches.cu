// For gpu-check. A comment "@name" marks a line that it looks for.
#include <cstdio>
#include <cstdlib>

constexpr int BLOCKS = 64, THREADS = 128, BYTES = BLOCKS * THREADS * sizeof(float);

template <class Real> __global__ void spin(Real *x, int rounds) {
  Real value = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < rounds; i++) value = value * Real(0.999) + Real(0.001);
  x[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

struct Clear {
  float *x;
  __device__ void operator()(int i) const { x[i] = 0; }
};
template <class Body> __global__ void apply(Body body) { body(threadIdx.x); }
template <class Body> void par_for(Body body) { apply<<<1, THREADS>>>(body); }
__global__ void idle() {}

static void check(cudaError_t status) {
  if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status)), std::exit(1);
}

int main() {
  static float host[BLOCKS * THREADS];
  float *x, event_ms;
  check(cudaMalloc(&x, BYTES));
  check(cudaMemset(x, 0, BYTES));                            // @set
  check(cudaMemcpy(x, host, BYTES, cudaMemcpyHostToDevice)); // @copy
  spin<<<BLOCKS, THREADS>>>(x, 10);                          // @other_line

  cudaEvent_t start, stop;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop)), check(cudaEventRecord(start));
  for (int i = 0; i < 20; i++)
    spin<<<BLOCKS, THREADS>>>(x, 1000000); // @timed
  check(cudaEventRecord(stop)), check(cudaEventSynchronize(stop));
  check(cudaEventElapsedTime(&event_ms, start, stop));
  for (int i = 0; i < 3; i++)
    par_for(Clear{x}); // @wrapped

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamCreate(&stream)), check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  spin<<<BLOCKS, THREADS, 0, stream>>>(x, 100); // @captured
  check(cudaStreamEndCapture(stream, &graph)), check(cudaGraphInstantiate(&executable, graph, 0));
  for (int i = 0; i < 5; i++) check(cudaGraphLaunch(executable, stream));
  check(cudaDeviceSynchronize());

  int devices;
  check(cudaGetDeviceCount(&devices));
  for (int device = 0; device < devices; device++) {
    check(cudaSetDevice(device));
    idle<<<1, 1>>>(); // @each_device
    check(cudaDeviceSynchronize());
  }
  // Only the flush at exit brings this one's record.
  idle<<<1, 1>>>(); // @last
  check(cudaDeviceSynchronize());
  std::printf("{\"event_ms\": %f, \"bytes\": %d, \"devices\": %d}\n", event_ms, BYTES, devices);
}
