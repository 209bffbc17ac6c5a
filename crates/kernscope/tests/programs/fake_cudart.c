// A stand-in for the driver, libcudart.so.13 and cuBLAS in one, with what the programs of
// scripts/gpu-check call. The output of nvcc links against it.
#include "fake_driver.c"
#include <cuda_runtime_api.h>

#define RUNTIME_CALL(symbol, work) (is_real_time || cuInit(0), CALL(RUNTIME, symbol, status = (work)))

#include "fake_cuda_memory.c"

static struct { const void *stub; const char *name; } kernels[20];
static int kernel_count;
static CUlaunchConfig pushed;

void **__cudaRegisterFatBinary(void *code) { return (void **)kernels; }
void __cudaRegisterFatBinaryEnd(void **code) {}
void __cudaUnregisterFatBinary(void **code) {}
char __cudaInitModule(void **code) { return 1; }
void __cudaRegisterFunction(void **code, const void *stub, char *name) { kernels[kernel_count].stub = stub, kernels[kernel_count++].name = name; }

int __cudaGetKernel(const char **kernel, const void *stub) {
  for (int i = 0; i < kernel_count; i++)
    if (kernels[i].stub == stub) *kernel = kernels[i].name;
  return 0;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
  return pushed = (CUlaunchConfig){grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream}, 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, CUstream *stream) { return 0; }

int __cudaLaunchKernel(CUfunction kernel, dim3 grid, dim3 block, void **arguments) {
  return RUNTIME_CALL(__cudaLaunchKernel_v13000, cuLaunchKernelEx(&pushed, kernel, arguments, NULL));
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) { return RUNTIME_CALL(cudaMemset_v3020, cuMemsetD8((CUdeviceptr)to, value, bytes)); }
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) { return RUNTIME_CALL(cudaMemcpy_v3020, cuMemcpyHtoD((CUdeviceptr)to, from, bytes)); }
cudaError_t cudaEventCreate(cudaEvent_t *event) { return RUNTIME_CALL(cudaEventCreate_v3020, cuEventCreate(event, 0)); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return RUNTIME_CALL(cudaEventRecord_v3020, cuEventRecord(event, stream)); }
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) { return cuEventElapsedTime(ms, start, end); }
cudaError_t cudaDeviceSynchronize(void) { return RUNTIME_CALL(cudaDeviceSynchronize_v3020, cuCtxSynchronize()); }
cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cuStreamCreate(stream, 0); }
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) { return cuStreamBeginCapture(stream, 0); }
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *made) { return cuStreamEndCapture(stream, made); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t original, unsigned long long flags) { return cuGraphInstantiateWithFlags(executable, original, flags); }
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) { return RUNTIME_CALL(cudaGraphLaunch_v10000, cuGraphLaunch(executable, stream)); }
cudaError_t cudaGetDeviceCount(int *count) { return *count = 2, 0; }
cudaError_t cudaSetDevice(int device) { return 0; }

static int launch_for_cublas(const char *name) {
  return cuLaunchKernel((CUfunction)name, 8, 8, 1, 256, 1, 1, 0, NULL, (void *[]){&(uint64_t){5000}}, NULL);
}

int cublasCreate_v2(void **handle) { return 0; }
int cublasSgemm_v2(void *handle) { return launch_for_cublas("sgemm_128x64_nn") || launch_for_cublas("splitKreduce_kernel"); }
int cublasSaxpy_v2(void *handle) { return launch_for_cublas("axpy_kernel_val"); }
