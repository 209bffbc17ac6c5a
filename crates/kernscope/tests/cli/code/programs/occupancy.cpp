// Prints the resident blocks, by NVIDIA's own calculator, for each line of:
// SM, threads per SM, KiB of shared memory per SM, registers, shared bytes, block size.
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
    int sm, threads, kib, registers, shared, block;
    while (std::scanf("%d %d %d %d %d %d", &sm, &threads, &kib, &registers, &shared, &block) == 6) {
        cudaOccDeviceProp device;
        device.computeMajor = sm / 10;
        device.computeMinor = sm % 10;
        device.maxThreadsPerBlock = 1024;
        device.maxThreadsPerMultiprocessor = threads;
        device.regsPerBlock = device.regsPerMultiprocessor = 65536;
        device.warpSize = 32;
        device.sharedMemPerBlock = device.sharedMemPerBlockOptin = 48 * 1024;
        device.sharedMemPerMultiprocessor = kib * 1024;
        device.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
        device.numSms = 1;
        cudaOccFuncAttributes kernel;
        kernel.maxThreadsPerBlock = 1024;
        kernel.numRegs = registers;
        kernel.sharedSizeBytes = shared;
        cudaOccDeviceState state;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block, 0)) return 1;
        std::printf("%d\n", result.activeBlocksPerMultiprocessor);
    }
}
