// The memory functions of the stand-in for CUDA, with CUPTI's own structs of parameters. A request
// for more than a GiB fails.

static int give(void *address, size_t bytes) {
  if (bytes > 1 << 30) return CUDA_ERROR_OUT_OF_MEMORY;
  return *(void **)address = malloc(bytes), 0;
}

static int give_rows(void *address, size_t *pitch, size_t width, size_t rows) {
  return give(address, (*pitch = (width + 511) / 512 * 512) * rows);
}

#define DRIVER_WITH(symbol, work, ...) CALL_WITH(DRIVER, symbol, &((symbol##_params){__VA_ARGS__}), status = (work))
#define RUNTIME_WITH(symbol, work, ...) \
  (is_real_time || cuInit(0), CALL_WITH(RUNTIME, symbol, &((symbol##_params){__VA_ARGS__}), status = (work)))

typedef CUmemGenericAllocationHandle Handle;

CUresult cuMemAlloc(CUdeviceptr *to, size_t bytes) { return DRIVER_WITH(cuMemAlloc_v2, give(to, bytes), to, bytes); }
CUresult cuMemFree(CUdeviceptr address) { return DRIVER_WITH(cuMemFree_v2, (free((void *)address), 0), address); }
CUresult cuMemCreate(Handle *to, size_t bytes, const CUmemAllocationProp *how, unsigned long long flags) { return DRIVER_WITH(cuMemCreate, give(to, bytes), to, bytes, how, flags); }
CUresult cuMemRelease(Handle handle) { return DRIVER_WITH(cuMemRelease, 0, handle); }
CUresult cuMemAddressReserve(CUdeviceptr *to, size_t bytes, size_t alignment, CUdeviceptr hint, unsigned long long flags) { return give(to, bytes); }
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, Handle handle, unsigned long long flags) { return DRIVER_WITH(cuMemMap, 0, address, bytes, offset, handle, flags); }
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) { return DRIVER_WITH(cuMemUnmap, 0, address, bytes); }

cudaError_t cudaMalloc(void **to, size_t bytes) { return RUNTIME_WITH(cudaMalloc_v3020, cuMemAlloc((CUdeviceptr *)to, bytes), to, bytes); }
cudaError_t cudaFree(void *address) { return RUNTIME_WITH(cudaFree_v3020, cuMemFree((CUdeviceptr)address), address); }
cudaError_t cudaMallocAsync(void **to, size_t bytes, cudaStream_t stream) { return RUNTIME_WITH(cudaMallocAsync_v11020, give(to, bytes), to, bytes, stream); }
cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) { return RUNTIME_WITH(cudaFreeAsync_v11020, (free(address), 0), address, stream); }
cudaError_t cudaMallocManaged(void **to, size_t bytes, unsigned flags) { return RUNTIME_WITH(cudaMallocManaged_v6000, give(to, bytes), to, bytes, flags); }
cudaError_t cudaMallocHost(void **to, size_t bytes) { return RUNTIME_WITH(cudaMallocHost_v3020, give(to, bytes), to, bytes); }
cudaError_t cudaFreeHost(void *address) { return RUNTIME_WITH(cudaFreeHost_v3020, (free(address), 0), address); }
cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned flags) { return RUNTIME_WITH(cudaHostRegister_v4000, 0, address, bytes, flags); }
cudaError_t cudaHostUnregister(void *address) { return RUNTIME_WITH(cudaHostUnregister_v4000, 0, address); }
cudaError_t cudaMallocPitch(void **to, size_t *pitch, size_t width, size_t height) { return RUNTIME_WITH(cudaMallocPitch_v3020, give_rows(to, pitch, width, height), to, pitch, width, height); }
cudaError_t cudaMalloc3D(struct cudaPitchedPtr *to, struct cudaExtent size) { return RUNTIME_WITH(cudaMalloc3D_v3020, give_rows(&to->ptr, &to->pitch, size.width, size.height * size.depth), to, size); }
cudaError_t cudaDeviceReset(void) { return RUNTIME_CALL(cudaDeviceReset_v3020, 0); }
