// Builds the OpenCL source in its first argument, with $OPTIONS, and runs two of its kernels.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  static char text[1 << 16];
  const char *source = text;
  if (argc < 2 || !fread(text, 1, sizeof text - 1, fopen(argv[1], "r"))) return 1;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, getenv("OPTIONS"), NULL, NULL)) return 1;
  size_t cells = getenv("CELLS") ? atoi(getenv("CELLS")) : 4096;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, cells * sizeof(float), calloc(cells, sizeof(float)), NULL);
  cl_kernel flux = clCreateKernel(program, "flux", NULL), halo = clCreateKernel(program, "halo", NULL);
  clSetKernelArg(flux, 0, sizeof buffer, &buffer);
  clSetKernelArg(halo, 0, sizeof buffer, &buffer);
  for (int step = 0; step < 4; step++) {
    clEnqueueNDRangeKernel(queue, flux, 1, NULL, &cells, NULL, 0, NULL, NULL); // @flux
    clEnqueueNDRangeKernel(queue, halo, 1, NULL, &cells, NULL, 0, NULL, NULL);
  }
  return clFinish(queue);
}
