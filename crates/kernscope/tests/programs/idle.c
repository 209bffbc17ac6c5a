// Keeps an OpenCL device waiting in the way that its first argument names. With a second
// argument, it does the same work with that fault put right.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static cl_context context;
static cl_device_id device;
static cl_command_queue queue;
static cl_kernel spin;
static cl_mem data;
static float host[20000];
static const size_t one = 1;

__attribute__((weak)) void kernscope_pause(void);
__attribute__((weak)) void kernscope_resume(void);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void set_turns(int turns) { clSetKernelArg(spin, 1, sizeof turns, &turns); }

static void prepare(void) {
  struct timespec wait = {0, 20000000};
  nanosleep(&wait, 0);
}

__attribute__((noinline)) static void host_code(int is_fixed) {
  set_turns(10000000);
  for (int step = 0; step < 25; step++) {
    if (!is_fixed) prepare();
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0);  // @after_host_code
    clFlush(queue);
    if (is_fixed) prepare();
    clFinish(queue);  // @step_wait
  }
}

__attribute__((noinline)) static void sync_each(int is_fixed) {
  set_turns(10000);
  for (int step = 0; step < 10000; step++) {
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0);
    if (!is_fixed) clFinish(queue);  // @each_wait
  }
}

__attribute__((noinline)) static void small_copies(int is_fixed) {
  size_t size = is_fixed ? sizeof host : sizeof *host;
  for (size_t at = 0; at < sizeof host; at += size)
    clEnqueueReadBuffer(queue, data, 1, at, size, (char *)host + at, 0, 0, 0);  // @small_copy
}

__attribute__((noinline)) static void tiny_kernels(int is_fixed) {
  set_turns(is_fixed ? 40000 * 100 : 100);
  for (int step = 0; step < (is_fixed ? 1 : 40000); step++)
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0);
}

__attribute__((noinline)) static void two_queues(void) {
  cl_command_queue other = clCreateCommandQueueWithProperties(context, device, 0, 0);
  cl_mem own = clCreateBuffer(context, 0, sizeof host, 0, 0);
  set_turns(10000000);
  for (int step = 0; step < 8; step++) {
    clSetKernelArg(spin, 0, sizeof data, step % 2 ? &own : &data);
    clEnqueueNDRangeKernel(step % 2 ? other : queue, spin, 1, 0, &one, &one, 0, 0, 0);
  }
  clFlush(queue);
  clFinish(other);
}

static void one_gap(void) {
  set_turns(100);
  for (int step = 0; step < 2; step++) {
    for (int turn = 0; turn < 20 * step; turn++) prepare();
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0);
    clFinish(queue);
  }
}

static void held(void) {
  set_turns(100);
  for (int step = 0; step < 5; step++) {
    cl_event gate = clCreateUserEvent(context, 0);
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 1, &gate, 0);
    prepare();
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
  }
}

static void paused(void) {
  set_turns(100);
  for (int step = 0; step < 2; step++) {
    clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0);
    clFinish(queue);
    kernscope_pause();
    for (int turn = 0; turn < 20 && step == 0; turn++) prepare();
    kernscope_resume();
  }
}

int main(int count, char **arguments) {
  const char *source = "kernel void spin(global float *a, int turns) { float x = a[0];"
                       " for (int i = 0; i < turns; i++) x = x * 0.999f + 1; a[0] = x; }";
  cl_platform_id platform;
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  context = clCreateContext(0, 1, &device, 0, 0, 0);
  queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
  cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 1, &device, "", 0, 0);
  spin = clCreateKernel(program, "spin", 0);
  data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, 0);
  clSetKernelArg(spin, 0, sizeof data, &data);

  double start = now();
  const char *fault = arguments[1];
  if (!strcmp(fault, "host_code")) host_code(count > 2);
  if (!strcmp(fault, "sync_each")) sync_each(count > 2);
  if (!strcmp(fault, "small_copies")) small_copies(count > 2);
  if (!strcmp(fault, "tiny_kernels")) tiny_kernels(count > 2);
  if (!strcmp(fault, "two_queues")) two_queues();
  if (!strcmp(fault, "one_gap")) one_gap();
  if (!strcmp(fault, "held")) held();
  if (!strcmp(fault, "paused")) paused();
  clFinish(queue);
  printf("%.0f ms\n", 1e3 * (now() - start));
}
