// The device waits while the host computes, and while it sleeps as if it read a file.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <unistd.h>

#include "burn.h"

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
  for (int step = 0; step <= 5; step++) {
    BURN(50);  // @prepare
    usleep(80000);  // @read
    clEnqueueFillBuffer(queue, buffer, &step, sizeof step, 0, 4096, 0, NULL, NULL);
    clFinish(queue);
  }
}
