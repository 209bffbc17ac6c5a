// An OpenCL program that asks for no profiling. Its argument says how it ends.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "hooks.h"
#include <CL/cl.h>
#include <signal.h>
#include <string.h>

static const char *SOURCE = "kernel void spin(global float *x, int rounds) {"
                            "  float v = x[get_global_id(0)];"
                            "  for (int i = 0; i < rounds; i++) v = v * 0.999f + 0.001f;"
                            "  x[get_global_id(0)] = v; }";

int main(int argc, char **argv) {
#define IS(mode) (argc > 1 && !strcmp(argv[1], mode))
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = IS("old") ? clCreateCommandQueue(context, device, 0, NULL)
                                     : clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
  if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 1;
  cl_kernel kernel = clCreateKernel(program, "spin", NULL);
  static float data[64];
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
  int rounds = 200000;
  size_t global[2] = {64, 1}, local[2] = {8, 1};
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof rounds, &rounds);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL); // @write

  // Nothing runs until the gate opens, so the region ends before its work begins.
  cl_event gate = clCreateUserEvent(context, NULL), event;
  HOOK("push_profile_region", const char *)("queue up");
  for (int i = 0; i < 4; i++)
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 1, &gate, NULL); // @loop
  HOOK("pop_profile_region", void)();
  if (IS("blocked")) return 0;
  clSetUserEventStatus(gate, CL_COMPLETE);
  if (IS("unfinished")) return 0;

  uint64_t id;
  if (IS("kokkos")) HOOK("begin_parallel_for", const char *, uint32_t, uint64_t *)("loop", 7u << 24, &id);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, global, NULL, 0, NULL, &event); // @single
  if (IS("kokkos")) HOOK("end_parallel_for", uint64_t)(id);
  printf("refused: %d\n", clEnqueueNDRangeKernel(queue, kernel, 0, NULL, global, NULL, 0, NULL, NULL));
  clFinish(queue); // @finish
  if (IS("killed")) raise(SIGKILL);

  cl_ulong time, properties;
  size_t list_size;
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &list_size);
  printf("properties: %lu %zu\n", properties, list_size);
  printf("times: %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
  clReleaseEvent(event);
  float *result = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, sizeof data, 0, NULL, NULL, NULL); // @map
  printf("result: %.2f\n", result[63]);

  // A queue that does ask, to check the recorded time against.
  cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  clEnqueueNDRangeKernel(timed, kernel, 1, NULL, global, NULL, 0, NULL, &event); // @timed
  clWaitForEvents(1, &event);
  cl_ulong start;
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  if (IS("own_time")) printf("%lu\n", time - start);
}
