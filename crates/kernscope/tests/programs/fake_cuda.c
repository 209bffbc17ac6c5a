// A stand-in for NVIDIA's driver and CUPTI, compiled against their real headers. Records come
// late, from another thread and in reverse order, and some are dropped. With REAL_CUPTI set,
// that library's own cuptiActivityGetNextRecord walks the buffers.
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel13 Kernel;
typedef CUpti_ActivityMemcpy7 Copy;
typedef CUpti_ActivityMemset5 Set;
#else
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
typedef CUpti_ActivityMemset4 Set;
#endif
typedef union { CUpti_ActivityKind kind; Kernel kernel; Copy copy; Set set; } Record;

static CUpti_CallbackFunc notify;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static Record pending[100], graph[10];
static size_t pending_count, graph_size, dropped;
static uint32_t last_correlation, enabled;
static uint64_t now = 1000000;
static int is_capturing;

static size_t size_of(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_MEMCPY ? sizeof(Copy) : kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(Set) : sizeof(Kernel);
}

static void *deliver(void *unused) {
  uint8_t *buffer;
  size_t size, most, used = 0;
  request(&buffer, &size, &most);
  while (pending_count > 0) {
    Record *record = &pending[--pending_count];
    memcpy(buffer + used, record, size_of(record->kind));
    used += enabled >> record->kind & 1 ? size_of(record->kind) : 0;
  }
  complete(NULL, 0, buffer, size, used);
  return unused;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  pthread_t worker;
  if (complete) pthread_create(&worker, NULL, deliver, NULL), pthread_join(worker, NULL);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
  if (getenv("REAL_CUPTI")) {
    void *real = dlopen(getenv("REAL_CUPTI"), RTLD_NOW | RTLD_DEEPBIND);
    return ((typeof(&cuptiActivityGetNextRecord))dlsym(real ? real : (abort(), real), __func__))(buffer, used, record);
  }
  uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
  return next < buffer + used ? (*record = (CUpti_Activity *)next, CUPTI_SUCCESS) : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
  return getenv("CUPTI_HELD") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : (notify = callback, CUPTI_SUCCESS);
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b) { return request = a, complete = b, CUPTI_SUCCESS; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext c, uint32_t s, size_t *count) { return *count = dropped, dropped = 0, CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return enabled |= 1u << kind, CUPTI_SUCCESS; }
CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle h, CUpti_CallbackDomain d) { return CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle h, CUpti_CallbackDomain d, CUpti_CallbackId i) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t *time) { return *time = now, CUPTI_SUCCESS; }
#ifndef WITHOUT_CUPTI
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) { return *id = (uintptr_t)node, CUPTI_SUCCESS; }
#endif

static void report_call(CUpti_CallbackDomain domain, const char *name, CUpti_ApiCallbackSite site) {
  CUpti_CallbackData data = {.callbackSite = site, .functionName = name, .correlationId = last_correlation};
  if (notify) notify(NULL, domain, 0, &data);
}

static void report_node(CUpti_CallbackId event, uintptr_t node, uintptr_t original) {
  CUpti_GraphData nodes = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
  if (notify) notify(NULL, CUPTI_CB_DOMAIN_RESOURCE, event, &(CUpti_ResourceData){.resourceDescriptor = &nodes});
}

// A runtime call with the driver's call inside it.
#define CALL(runtime, driver, work)                                                                \
  last_correlation++;                                                                              \
  report_call(CUPTI_CB_DOMAIN_RUNTIME_API, runtime, CUPTI_API_ENTER);                              \
  report_call(CUPTI_CB_DOMAIN_DRIVER_API, driver, CUPTI_API_ENTER);                                \
  work;                                                                                            \
  report_call(CUPTI_CB_DOMAIN_DRIVER_API, driver, CUPTI_API_EXIT);                                 \
  report_call(CUPTI_CB_DOMAIN_RUNTIME_API, runtime, CUPTI_API_EXIT)

static void run(Kernel kernel) {
  kernel.correlationId = last_correlation, kernel.start = now + 500, kernel.end += kernel.start, now = kernel.end;
  if (!strcmp(kernel.name, "dropped")) dropped++;
  else pending[pending_count++].kernel = kernel;
}

void gpu_start(void) {
  void *tool = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  ((int (*)(void))dlsym(tool, "InitializeInjection"))();
}

void gpu_load(const char *path, const char *bytes, size_t size) {
  CUpti_ModuleResourceData module = {.moduleId = 1, .cubinSize = size, .pCubin = bytes};
  if (notify) notify(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &(CUpti_ResourceData){.resourceDescriptor = &module});
}

void gpu_launch(const char *name, int ns, int device) {
  Kernel kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .end = ns, .deviceId = device, .streamId = 7 + device,
                   .gridX = 40, .gridY = 2, .gridZ = 1, .blockX = 128, .blockY = 1, .blockZ = 1, .registersPerThread = 32,
                   .staticSharedMemory = 1000, .dynamicSharedMemory = 24, .localMemoryPerThread = 16};
  { CALL("cudaGetDevice_v3020", "cuCtxGetDevice", ); }
  CALL("cudaLaunchKernel_v7000", "cuLaunchKernel", if (!is_capturing) run(kernel); else {
    graph[graph_size++].kernel = kernel;
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph_size, 0);
  });
}

void gpu_copy(int bytes, int ns) {
  CALL("cudaMemcpy_v3020", "cuMemcpyHtoD_v2", (pending[pending_count++].copy = (Copy){.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
       .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, .bytes = bytes, .start = now, .end = now + ns, .correlationId = last_correlation}));
}

void gpu_set(int bytes, int ns) {
  CALL("cudaMemset_v3020", "cuMemsetD8_v2", (pending[pending_count++].set = (Set){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
       .value = 1, .bytes = bytes, .start = now, .end = now + ns, .correlationId = last_correlation}));
}

void gpu_capture(int is_on) {
  is_capturing = is_on;
  CALL("cudaGraphInstantiate_v12000", "cuGraphInstantiateWithFlags", for (size_t i = 1; i <= graph_size; i++) {
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, graph[i - 1].kernel.graphNodeId = 100 + i, i);
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, 100 + i, 0);
  });
}

void gpu_replay(void) { CALL("cudaGraphLaunch_v10000", "cuGraphLaunch", for (size_t i = 0; i < graph_size; i++) run(graph[i].kernel)); }
void gpu_wait(void) { CALL("cudaDeviceSynchronize_v3020", "cuCtxSynchronize", ); }
void gpu_resume(void) { CALL("cudaProfilerStart_v4000", "cuProfilerStart", ); }
void gpu_range(const char *name) {}
