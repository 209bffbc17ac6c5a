#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

enum { MIB = 1 << 20 };

int main(int count, char **words) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL), clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_mem whole = clCreateBuffer(context, 0, 4 * MIB, NULL, NULL); // @whole
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4096}, NULL);
  clReleaseMemObject(whole);
  cl_image_desc size = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 256, .image_height = 64};
  cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &size, NULL, NULL); // @image
  clRetainMemObject(image), clReleaseMemObject(image);
  for (int step = 0; step < 6; step++) {
    cl_mem work = clCreateBuffer(context, 0, MIB, NULL, NULL); // @work
    clReleaseMemObject(work);
  }
  void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 8192, 0); // @shared
  clSVMFree(context, shared);
  if (count > 1 && !clCreateBuffer(context, 0, 1ull << 50, NULL, NULL)) return 1; // @huge
  clReleaseMemObject(part);
}
