// A stand-in for NVIDIA's driver, libcuda.so.1. A kernel does nothing but last for as many ns as its
// first argument says. All streams share one queue, and there is one graph at a time.
#include "fake_cuda.h"

Tracer *fake_tracer;

// After cuInit work takes real time. Without that it is done at once, on a clock that only it moves.
static int is_real_time;
static uint64_t busy_until = 1000000, worked_ns;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
// Whether the driver's call inside the runtime's has a correlation id of its own. No header says.
static int has_nested_ids;
static uint32_t last_correlation;
static __thread uint32_t correlation, depth;
static Kernel graph[10];
static size_t graph_size;
static int is_capturing;

uint64_t fake_now(void) {
  struct timespec now;
  if (!is_real_time) return busy_until;
  return clock_gettime(CLOCK_MONOTONIC, &now), now.tv_sec * 1000000000ull + now.tv_nsec;
}

int fake_is_done(uint64_t end) { return !is_real_time || end <= fake_now(); }

static void wait_until(uint64_t end) {
  while (!fake_is_done(end)) usleep(100);
}

static void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  if (fake_tracer && fake_tracer->is_on[domain][id]) fake_tracer->notify(domain, id, data);
}

static void tell_of_resource(CUpti_CallbackId id, void *descriptor) {
  tell(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = descriptor});
}

static void tell_of_node(CUpti_CallbackId id, uintptr_t node, uintptr_t original) {
  tell_of_resource(id, &(CUpti_GraphData){.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original});
}

// A call of the DRIVER or RUNTIME API, whose `work` may set `status`.
#define CALL_WITH(api, symbol, parameters, work) ({                                                       \
  int status = 0;                                                                                         \
  if (!depth++ || has_nested_ids) correlation = __atomic_add_fetch(&last_correlation, 1, __ATOMIC_RELAXED); \
  CUpti_CallbackData call = {.functionName = #symbol, .functionParams = parameters, .correlationId = correlation}; \
  tell(CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##symbol, &call);                            \
  work;                                                                                                   \
  call.callbackSite = CUPTI_API_EXIT, call.functionReturnValue = &status;                                 \
  tell(CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##symbol, &call);                            \
  depth--, status;                                                                                        \
})
#define CALL(api, symbol, work) CALL_WITH(api, symbol, NULL, work)

// `times` are the record's start and end, of which the end holds the duration so far.
static void queue(Record *record, uint64_t *times) {
  pthread_mutex_lock(&queue_lock);
  uint64_t now = fake_now();
  times[0] = now + 500 > busy_until ? now + 500 : busy_until;
  worked_ns += times[1];
  busy_until = times[1] += times[0];
  if (fake_tracer) fake_tracer->record(record);
  pthread_mutex_unlock(&queue_lock);
}

static void run(Kernel kernel) {
  kernel.correlationId = correlation;
  queue((Record *)&kernel, (uint64_t *)&kernel.start);
}

static int launch(Kernel kernel) {
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kernel.registersPerThread = 32;
  if (kernel.blockX > 1024) return CUDA_ERROR_INVALID_VALUE;
  if (!is_capturing) return run(kernel), 0;
  graph[graph_size++] = kernel;
  return tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph_size, 0), 0;
}

static void copy(int direction, size_t bytes, int ns) {
  Record record = {.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = direction, .bytes = bytes, .end = ns, .correlationId = correlation}};
  queue(&record, (uint64_t *)&record.copy.start), wait_until(record.copy.end);
}

static void set(size_t bytes, int ns) {
  Record record = {.set = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .value = 1, .bytes = bytes, .end = ns, .correlationId = correlation}};
  queue(&record, (uint64_t *)&record.set.start);
}

static void run_graph(int is_from_device) {
  Tracer none = {}, *tracer = fake_tracer ?: &none;
  int is_whole = tracer->kinds >> CUPTI_ACTIVITY_KIND_GRAPH_TRACE & 1;
  if (is_from_device && !(tracer->sees_device_graphs && (is_whole || tracer->has_hardware_trace))) return;
  if (is_from_device) correlation = 0;
  Record whole = {.graph = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .correlationId = correlation, .graphId = 7}};
  if (is_from_device) whole = (Record){.device_graph = {.kind = CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE, .graphId = 7}};
  for (size_t i = 0; i < graph_size; i++) is_whole ? (void)(whole.graph.end += graph[i].end) : run(graph[i]);
  if (is_whole) queue(&whole, (uint64_t *)&whole.graph.start);
}

static void destroy_context(void) {
  tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
  if (fake_tracer) fake_tracer->lose_records();
}

static void load_tool(void) {
  has_nested_ids = getenv("NESTED_IDS") != NULL;
  char *tool = getenv("CUDA_INJECTION64_PATH");
  if (tool) ((int (*)(void))dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
}

static int launch_function(CUfunction name, CUlaunchConfig size, void **arguments) {
  return launch((Kernel){.name = (char *)name, .end = *(uint64_t *)arguments[0] + 1000, .streamId = 7 + (uintptr_t)size.hStream,
                         .gridX = size.gridDimX, .gridY = size.gridDimY, .gridZ = size.gridDimZ,
                         .blockX = size.blockDimX, .blockY = size.blockDimY, .blockZ = size.blockDimZ});
}

// Events leave out the time in which the queue was empty, so that a busy host changes no result.
struct CUevent_st { uint64_t at, worked_ns; };

CUresult cuInit(unsigned flags) { return CALL(DRIVER, cuInit, if (!is_real_time++) load_tool()); }
CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, 0; }
CUresult cuDeviceGet(CUdevice *device, int number) { return CALL(DRIVER, cuDeviceGet, *device = number); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { return CALL(DRIVER, cuDeviceGetName, snprintf(name, size, "Stand-in A100")); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  static const int a100[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8, [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 108, [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1410000,
      [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1215000, [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120};
  return CALL(DRIVER, cuDeviceGetAttribute, *value = a100[attribute]);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return CALL(DRIVER, cuDevicePrimaryCtxRetain, *context = (CUcontext)&graph); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return CALL(DRIVER, cuDevicePrimaryCtxRelease_v2, destroy_context()); }
CUresult cuCtxSetCurrent(CUcontext context) { return CALL(DRIVER, cuCtxSetCurrent, status = context != (CUcontext)&graph); }
CUresult cuCtxSynchronize(void) { return CALL(DRIVER, cuCtxSynchronize, wait_until(busy_until)); }
CUresult cuModuleLoadData(CUmodule *module, const void *text) { return CALL(DRIVER, cuModuleLoadData, *module = (CUmodule)strdup(text)); }
CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes) { return CALL(DRIVER, cuMemsetD8_v2, (memset((void *)to, value, bytes), set(bytes, 1000))); }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { static uintptr_t last; return CALL(DRIVER, cuStreamCreate, *stream = (CUstream)__atomic_add_fetch(&last, 1, __ATOMIC_RELAXED)); }
CUresult cuStreamSynchronize(CUstream stream) { return CALL(DRIVER, cuStreamSynchronize, wait_until(busy_until)); }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return CALL(DRIVER, cuStreamBeginCapture_v2, (is_capturing = 1, graph_size = 0)); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *made) { return CALL(DRIVER, cuStreamEndCapture, (is_capturing = 0, *made = (CUgraph)graph)); }
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) { return CALL(DRIVER, cuGraphLaunch, run_graph(0)); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { return CALL(DRIVER, cuEventCreate, *event = calloc(1, sizeof **event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return CALL(DRIVER, cuEventRecord, (event->at = busy_until, event->worked_ns = worked_ns)); }
CUresult cuEventQuery(CUevent event) { return CALL(DRIVER, cuEventQuery, status = fake_is_done(event->at) ? 0 : CUDA_ERROR_NOT_READY); }
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { return CALL(DRIVER, cuEventElapsedTime, *ms = (end->worked_ns - start->worked_ns) / 1e6); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return CALL(DRIVER, cuModuleGetFunction, (*function = (CUfunction)strdup(name), status = strstr((char *)module, name) ? 0 : CUDA_ERROR_NOT_FOUND));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return CALL(DRIVER, cuMemcpyHtoD_v2, (memcpy((void *)to, from, bytes), copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, 2000)));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return CALL(DRIVER, cuMemcpyDtoH_v2, (memcpy(to, (void *)from, bytes), copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, 2000)));
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned thickness,
                        unsigned shared, CUstream stream, void **arguments, void **extra) {
  CUlaunchConfig size = {x, y, z, width, height, thickness, shared, stream};
  return CALL(DRIVER, cuLaunchKernel, status = extra ? CUDA_ERROR_INVALID_VALUE : launch_function(function, size, arguments));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *size, CUfunction function, void **arguments, void **extra) {
  return CALL(DRIVER, cuLaunchKernelEx, status = extra || size->numAttrs ? CUDA_ERROR_INVALID_VALUE : launch_function(function, *size, arguments));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph original, unsigned long long flags) {
  cuGraphInstantiateWithFlags_params parameters = {executable, original, flags};
  return CALL_WITH(DRIVER, cuGraphInstantiateWithFlags, &parameters, for (size_t i = 1; i <= graph_size; i++) {
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, graph[i - 1].graphNodeId = 100 + i, i);
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, 100 + i, 0);
    *executable = (CUgraphExec)7;
  });
}
