// A stand-in for HIP, rocprofiler-register and rocprofiler-sdk, with the calls of gpu.h. It builds as
// one library, or as two: with ONLY_SDK, and with WITHOUT_SDK.
//
// AMD's headers are in no package that the tests can install, so the types are declared here, for
// the SDK's major version MAJOR. With -DREAL_HEADERS it compiles against the SDK's own instead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef REAL_HEADERS
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#define NAMED(name, value) ROCPROFILER_##name
#else
#define NAMED(name, value) value
typedef struct { uint64_t handle; } Id;
typedef struct { uint32_t x, y, z; } Size;
typedef struct { uint64_t internal, external; } Correlation;
typedef struct { Id context_id; uint64_t thread_id; struct { uint64_t internal, more[1 + MAJOR]; } correlation_id; int kind, operation, phase; void *payload; } rocprofiler_callback_tracing_record_t;
typedef struct { uint32_t category, kind; void *payload; } rocprofiler_record_header_t;
#define RECORD uint64_t size; int kind, operation; Correlation correlation_id; uint64_t thread_id, start_timestamp, end_timestamp
typedef struct { RECORD; struct { uint64_t size; Id agent_id, queue_id; uint64_t kernel_id, dispatch_id; uint32_t private_segment_size, group_segment_size; Size workgroup_size, grid_size; } dispatch_info; } rocprofiler_buffer_tracing_kernel_dispatch_record_t;
typedef struct { RECORD; Id dst_agent_id, src_agent_id; uint64_t bytes; } rocprofiler_buffer_tracing_memory_copy_record_t;
typedef struct { uint64_t size, code_object_id; Id rocp_agent, hsa_agent; const char *uri; uint64_t load_base, load_size; int64_t load_delta; int storage_type; uint64_t memory_base, memory_size; } rocprofiler_callback_tracing_code_object_load_data_t;
typedef struct { uint64_t size, kernel_id, code_object_id; const char *kernel_name; uint64_t kernel_object; uint32_t segments[4], sgpr_count, arch_vgpr_count; } rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;
typedef struct { uint64_t size; union { struct { const char *message; } roctxRangePushA, roctxRangeStartA; struct { uint64_t id; } roctxRangeStop; void *widest[2]; } args; union { uint64_t roctx_range_id_t_retval; } retval; } rocprofiler_callback_tracing_marker_api_data_t;
typedef struct { uint64_t size; union { struct { void **ptr; size_t size; } hipMalloc, hipHostMalloc; struct { void *ptr; } hipFree; struct { int deviceId; } hipSetDevice; void *widest[11 + MAJOR]; } args; union { int hipError_t_retval; void *widest[3]; } retval; } rocprofiler_callback_tracing_hip_api_data_t;
typedef struct { size_t size; int (*initialize)(void *, void *); void (*finalize)(void *); void *tool_data; } rocprofiler_tool_configure_result_t;
#endif

typedef rocprofiler_callback_tracing_record_t Event;
typedef rocprofiler_buffer_tracing_kernel_dispatch_record_t Dispatch;
typedef rocprofiler_buffer_tracing_memory_copy_record_t Copy;
enum { LAUNCH, MEMCPY, SYNCHRONIZE, GET_DEVICE, MALLOC, HOST_MALLOC, FREE, SET_DEVICE, CALLS, ENTER = NAMED(CALLBACK_PHASE_ENTER, 1), EXIT = NAMED(CALLBACK_PHASE_EXIT, 2) };
enum { ON_HIP_CALL = NAMED(CALLBACK_TRACING_HIP_RUNTIME_API, 5), NOW = 1000000 };

// What the runtime hands to the SDK. It stays empty where there is none.
typedef struct {
  int (*is_watched)(int kind, int operation);
  void (*notify)(Event event);
  void (*buffer)(int kind, const void *record, size_t size);
} Table;

#ifndef WITHOUT_SDK
// Defined under their symbols, so as not to clash with the real declarations.
#define EXPORT(name, ...) int fake_##name(__VA_ARGS__) __asm__("rocprofiler_" #name); int fake_##name(__VA_ARGS__)

static struct { void (*call)(Event, void *, void *); void *data; uint64_t only; } watchers[32];
static void (*deliver)(uint64_t, uint64_t, rocprofiler_record_header_t **, size_t, void *, uint64_t);
static rocprofiler_tool_configure_result_t *tool;
static rocprofiler_record_header_t *pending[100];
static uint64_t pending_count, dropped, buffered;
static enum { STARTING, RUNNING, FINALIZED } state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *NAMES[CALLS] = {"hipLaunchKernel", "hipMemcpy", "hipDeviceSynchronize", "hipGetDevice", "hipMalloc", "hipHostMalloc", "hipFree", "hipSetDevice"};

EXPORT(create_context, uint64_t *id) { return *id = 1, 0; }
EXPORT(start_context, uint64_t id) { return 0; }
EXPORT(create_buffer, uint64_t context, size_t size, size_t mark, int policy, void *callback, void *data, uint64_t *id) { return deliver = callback, policy != NAMED(BUFFER_POLICY_LOSSLESS, 2); }
EXPORT(configure_buffer_tracing_service, uint64_t context, int kind) { return buffered |= 1u << kind, 0; }
EXPORT(get_timestamp, uint64_t *time) { return *time = NOW, 0; }
EXPORT(query_callback_tracing_kind_operation_name, int kind, int operation, const char **name) { return *name = NAMES[operation], 0; }

EXPORT(iterate_callback_tracing_kind_operations, int kind, int (*visit)(int, int, void *), void *data) {
  for (int operation = 0; operation < CALLS && !visit(kind, operation, data); operation++) {}
  return 0;
}

EXPORT(configure_callback_tracing_service, uint64_t context, int kind, int *only, size_t count, void *call, void *data) {
  while (count--) watchers[kind].only |= 1ull << only[count];
  return watchers[kind].call = call, watchers[kind].data = data, 0;
}

// The count of dropped records is never reset.
EXPORT(flush_buffer, uint64_t id) {
  if (state != RUNNING) fputs("stand-in: a flush while the SDK has no threads\n", stderr), abort();
  pthread_mutex_lock(&lock);
  if (pending_count) deliver(1, id, pending + 100 - pending_count, pending_count, NULL, dropped);
  pending_count = 0;
  return pthread_mutex_unlock(&lock);
}

static int is_watched(int kind, int operation) { return watchers[kind].call && (!watchers[kind].only || watchers[kind].only >> operation & 1); }
static void notify(Event event) { watchers[event.kind].call(event, NULL, watchers[event.kind].data); }

// Newest first. No record stands for one that is dropped.
static void buffer(int kind, const void *record, size_t size) {
  rocprofiler_record_header_t *header = malloc(sizeof *header);
  header->category = NAMED(BUFFER_CATEGORY_TRACING, 1), header->kind = kind;
  pthread_mutex_lock(&lock);
  if (!record) dropped++;
  else if (buffered >> kind & 1) header->payload = memcpy(malloc(size), record, size), pending[99 - pending_count++] = header;
  pthread_mutex_unlock(&lock);
}

static void finalize(void) { tool->finalize(tool->tool_data), state = FINALIZED; }

EXPORT(set_api_table, const char *runtime, uint64_t version, uint64_t instance, Table **tables, uint64_t count) {
  void *(*configure)(uint32_t, const char *, uint32_t, void *) = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
  if (!tool && configure) {
    tool = configure(MAJOR ? 10000 : 500, "", 0, NULL);
    if (tool->initialize(NULL, tool->tool_data)) abort();
    atexit(finalize), state = RUNNING;
  }
  return *tables[0] = (Table){is_watched, notify, buffer}, 0;
}
#endif

#ifndef ONLY_SDK
static Table table;
static uint64_t last_correlation, last_code_object, open_call;

// As rocprofiler-register does: where there is a tool there must be an SDK.
static int register_table(const char *runtime) {
  if (!dlsym(RTLD_DEFAULT, "rocprofiler_configure") && !*(getenv("ROCP_TOOL_LIBRARIES") ?: "")) return 1;
  int (*set_table)(const char *, uint64_t, uint64_t, Table **, uint64_t) = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
  if (!set_table) set_table = dlsym(dlopen("librocprofiler-sdk.so", RTLD_GLOBAL | RTLD_LAZY), "rocprofiler_set_api_table");
  if (!set_table) fputs("stand-in: rocprofiler_set_api_table not found\n", stderr), abort();
  return set_table(runtime, 1, 0, &(Table *){&table}, 1);
}

void gpu_start(void) {
  register_table("hip_compiler"), register_table("hip");
  if (!register_table("hsa") && !table.notify) puts("HSA leaves out its older tools, for an SDK that is not there");
}

static void tell(int kind, int operation, int phase, uint64_t correlation, void *payload) {
  Event event = {.correlation_id.internal = correlation, .kind = kind, .operation = operation, .phase = phase, .payload = payload};
  if (table.notify && table.is_watched(kind, operation)) table.notify(event);
}

static void report(int kind, int operation, void *payload) {
  last_correlation++;
  tell(kind, operation, ENTER, last_correlation, payload), tell(kind, operation, EXIT, last_correlation, payload);
}

#define HIP_CALL(operation, work) \
  (tell(ON_HIP_CALL, operation, ENTER, open_call = ++last_correlation, NULL), work, tell(ON_HIP_CALL, operation, EXIT, open_call, NULL), open_call = 0)

// A call with its arguments and its result. A request for more than a GiB fails.
#define HIP_CALL_WITH(operation, name, result, ...) ({                                         \
  rocprofiler_callback_tracing_hip_api_data_t data = {sizeof data, .args.name = {__VA_ARGS__}}; \
  tell(ON_HIP_CALL, operation, ENTER, ++last_correlation, &data);                              \
  data.retval.hipError_t_retval = (result);                                                    \
  tell(ON_HIP_CALL, operation, EXIT, last_correlation, &data), data.retval.hipError_t_retval;  \
})
#define HIP_FUNCTION(name, ...) int fake_##name(__VA_ARGS__) __asm__(#name); int fake_##name(__VA_ARGS__)

static int give(void **to, size_t bytes) { return bytes > 1 << 30 ? 2 : !(*to = malloc(bytes)); }
HIP_FUNCTION(hipMalloc, void **to, size_t bytes) { return HIP_CALL_WITH(MALLOC, hipMalloc, give(to, bytes), to, bytes); }
HIP_FUNCTION(hipHostMalloc, void **to, size_t bytes) { return HIP_CALL_WITH(HOST_MALLOC, hipHostMalloc, give(to, bytes), to, bytes); }
HIP_FUNCTION(hipFree, void *address) { return HIP_CALL_WITH(FREE, hipFree, (free(address), 0), address); }
HIP_FUNCTION(hipSetDevice, int device) { return HIP_CALL_WITH(SET_DEVICE, hipSetDevice, 0, device); }

// Version 0 of the stand-in loads from a file, and version 1 from memory.
void gpu_load(const char *path, const char *bytes, size_t size) {
  char uri[200];
  snprintf(uri, sizeof uri, "file://%%2e/%s#offset=0x0&size=%zu", path, size);
  rocprofiler_callback_tracing_code_object_load_data_t loaded = {.size = sizeof loaded, .code_object_id = ++last_code_object, .uri = uri,
      .storage_type = MAJOR ? NAMED(CODE_OBJECT_STORAGE_TYPE_MEMORY, 2) : NAMED(CODE_OBJECT_STORAGE_TYPE_FILE, 1)};
  if (MAJOR) loaded.memory_base = (uintptr_t)bytes, loaded.memory_size = size, loaded.uri = "memory://1";
  report(NAMED(CALLBACK_TRACING_CODE_OBJECT, 10), NAMED(CODE_OBJECT_LOAD, 1), &loaded);
}

// Work has the correlation id of the call that it is in, or else a new one.
static void dispatch(const char *name, int ns, int device) {
  char symbol[100] = "";
  rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t kernel = {.kernel_id = last_correlation, .code_object_id = last_code_object, .kernel_name = strcat(strcat(symbol, name), ".kd"), .arch_vgpr_count = 32};
  report(NAMED(CALLBACK_TRACING_CODE_OBJECT, 10), NAMED(CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, 2), &kernel);
  Dispatch record = {.correlation_id.internal = open_call ?: ++last_correlation, .start_timestamp = NOW + 500, .end_timestamp = NOW + 500 + ns,
                     .dispatch_info = {.agent_id = {50 + device}, .kernel_id = kernel.kernel_id, .private_segment_size = 16,
                                       .group_segment_size = 1024, .workgroup_size = {128, 1, 1}, .grid_size = {40 * 128, 2, 1}}};
  for (int phase = ENTER; phase <= EXIT; phase++)
    tell(NAMED(CALLBACK_TRACING_KERNEL_DISPATCH, 12), NAMED(KERNEL_DISPATCH_ENQUEUE, 1), phase, record.correlation_id.internal, NULL);
  if (table.buffer) table.buffer(NAMED(BUFFER_TRACING_KERNEL_DISPATCH, 11), strcmp(name, "dropped") ? &record : NULL, sizeof record);
}

void gpu_copy_through_hsa(int bytes, int ns) {
  Copy copy = {.operation = NAMED(MEMORY_COPY_HOST_TO_DEVICE, 2), .correlation_id.internal = open_call ?: ++last_correlation, .start_timestamp = NOW, .end_timestamp = NOW + ns, .bytes = bytes};
  for (int phase = ENTER; phase <= EXIT; phase++) tell(NAMED(CALLBACK_TRACING_MEMORY_COPY, 13), copy.operation, phase, copy.correlation_id.internal, NULL);
  if (table.buffer) table.buffer(NAMED(BUFFER_TRACING_MEMORY_COPY, 10), &copy, sizeof copy);
}

void gpu_report_marker(int operation, uintptr_t argument, uint64_t result) {
  rocprofiler_callback_tracing_marker_api_data_t marker = {.args.roctxRangeStop.id = argument, .retval.roctx_range_id_t_retval = result};
  report(NAMED(CALLBACK_TRACING_MARKER_CORE_API, 7), operation, &marker);
}

// A pushed range of this name or its pop, with a started one around it.
void gpu_range(const char *name) {
  gpu_report_marker(name ? NAMED(MARKER_CORE_API_ID_roctxRangePushA, 1) : NAMED(MARKER_CORE_API_ID_roctxRangePop, 2), (uintptr_t)name, 0);
  gpu_report_marker(name ? NAMED(MARKER_CORE_API_ID_roctxRangeStartA, 3) : NAMED(MARKER_CORE_API_ID_roctxRangeStop, 4), name ? (uintptr_t) "started" : 9, 9);
}

void gpu_launch(const char *name, int ns, int device) { HIP_CALL(GET_DEVICE, 0), HIP_CALL(LAUNCH, dispatch(name, ns, device)); }
void gpu_launch_through_hsa(const char *name, int ns) { dispatch(name, ns, 0); }
void gpu_copy(int bytes, int ns) { HIP_CALL(MEMCPY, gpu_copy_through_hsa(bytes, ns)); }
void gpu_wait(void) { HIP_CALL(SYNCHRONIZE, 0); }
void gpu_resume(void) { report(NAMED(CALLBACK_TRACING_MARKER_CONTROL_API, 8), NAMED(MARKER_CONTROL_API_ID_roctxProfilerResume, 1), NULL); }
int gpu_are_queries_watched(void) { return table.is_watched(ON_HIP_CALL, GET_DEVICE); }
void gpu_set(int bytes, int ns) {}
void gpu_capture(int is_on) {}
void gpu_replay(void) {}
#endif
