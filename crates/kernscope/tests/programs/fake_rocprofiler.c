// A stand-in for HIP and rocprofiler-sdk, with the calls of fake_cuda.c. AMD's headers are in no
// package that the tests can install, so the types are declared here, for the SDK's major
// version MAJOR. With -DREAL_HEADERS it compiles against the SDK's own instead.
#include <dlfcn.h>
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
typedef struct { size_t size; int (*initialize)(void *, void *); void (*finalize)(void *); void *tool_data; } rocprofiler_tool_configure_result_t;
#endif
// Defined under their symbols, so as not to clash with the real declarations.
#define EXPORT(name, ...) int fake_##name(__VA_ARGS__) __asm__("rocprofiler_" #name); int fake_##name(__VA_ARGS__)

typedef rocprofiler_callback_tracing_record_t Event;
typedef rocprofiler_buffer_tracing_kernel_dispatch_record_t Dispatch;
typedef rocprofiler_buffer_tracing_memory_copy_record_t Copy;
static struct { void (*call)(Event, void *, void *); void *data; } watchers[32];
static void (*deliver)(uint64_t, uint64_t, rocprofiler_record_header_t **, size_t, void *, uint64_t);
static rocprofiler_tool_configure_result_t *tool;
static rocprofiler_record_header_t *pending[100];
static uint64_t pending_count, dropped, last_correlation, last_code_object, buffered, now = 1000000;
static const char *NAMES[] = {"hipLaunchKernel", "hipMemcpy", "hipDeviceSynchronize"};

EXPORT(create_context, uint64_t *id) { return *id = 1, 0; }
EXPORT(start_context, uint64_t id) { return 0; }
EXPORT(create_buffer, uint64_t context, size_t size, size_t mark, int policy, void *callback, void *data, uint64_t *id) { return deliver = callback, policy != NAMED(BUFFER_POLICY_LOSSLESS, 2); }
EXPORT(configure_callback_tracing_service, uint64_t context, int kind, void *only, size_t count, void *call, void *data) { return watchers[kind].call = call, watchers[kind].data = data, 0; }
EXPORT(configure_buffer_tracing_service, uint64_t context, int kind) { return buffered |= 1u << kind, 0; }
EXPORT(get_timestamp, uint64_t *time) { return *time = now, 0; }
EXPORT(query_callback_tracing_kind_operation_name, int kind, int operation, const char **name) { return *name = NAMES[operation], 0; }
EXPORT(flush_buffer, uint64_t id) {
  deliver(1, id, pending + 100 - pending_count, pending_count, NULL, dropped);
  return pending_count = dropped = 0;
}

static void report(int kind, int operation, void *payload) {
  Event event = {.correlation_id.internal = ++last_correlation, .kind = kind, .operation = operation, .payload = payload};
  for (event.phase = NAMED(CALLBACK_PHASE_ENTER, 1); event.phase <= NAMED(CALLBACK_PHASE_EXIT, 2); event.phase++)
    watchers[kind].call(event, NULL, watchers[kind].data);
}

// Newest first.
static void buffer(int kind, const void *record, size_t size) {
  rocprofiler_record_header_t *header = malloc(sizeof *header);
  header->category = NAMED(BUFFER_CATEGORY_TRACING, 1), header->kind = kind, header->payload = memcpy(malloc(size), record, size);
  if (buffered >> kind & 1) pending[99 - pending_count++] = header;
}

static void finalize(void) { tool->finalize(tool->tool_data); }

void gpu_start(void) {
  void *library = dlopen(getenv("ROCP_TOOL_LIBRARIES"), RTLD_NOW);
  tool = ((void *(*)(uint32_t, const char *, uint32_t, void *))dlsym(library, "rocprofiler_configure"))(MAJOR ? 10000 : 500, "", 0, NULL);
  if (tool->initialize(NULL, tool->tool_data)) abort();
  atexit(finalize);
}

// Version 0 of the stand-in loads from a file, and version 1 from memory.
void gpu_load(const char *path, const char *bytes, size_t size) {
  char uri[200];
  snprintf(uri, sizeof uri, "file://%%2e/%s#offset=0x0&size=%zu", path, size);
  rocprofiler_callback_tracing_code_object_load_data_t loaded = {.size = sizeof loaded, .code_object_id = ++last_code_object, .uri = uri,
      .storage_type = MAJOR ? NAMED(CODE_OBJECT_STORAGE_TYPE_MEMORY, 2) : NAMED(CODE_OBJECT_STORAGE_TYPE_FILE, 1)};
  if (MAJOR) loaded.memory_base = (uintptr_t)bytes, loaded.memory_size = size, loaded.uri = "memory://1";
  report(NAMED(CALLBACK_TRACING_CODE_OBJECT, 10), NAMED(CODE_OBJECT_LOAD, 1), &loaded);
}

void gpu_launch(const char *name, int ns, int device) {
  char symbol[100] = "";
  rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t kernel = {.kernel_id = last_correlation, .code_object_id = last_code_object, .kernel_name = strcat(strcat(symbol, name), ".kd"), .arch_vgpr_count = 32};
  report(NAMED(CALLBACK_TRACING_CODE_OBJECT, 10), NAMED(CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, 2), &kernel);
  report(NAMED(CALLBACK_TRACING_HIP_RUNTIME_API, 5), 0, NULL);
  Dispatch dispatch = {.correlation_id.internal = last_correlation, .start_timestamp = now + 500, .end_timestamp = now + 500 + ns,
                       .dispatch_info = {.agent_id = {50 + device}, .kernel_id = kernel.kernel_id, .private_segment_size = 16,
                                         .group_segment_size = 1024, .workgroup_size = {128, 1, 1}, .grid_size = {40 * 128, 2, 1}}};
  if (!strcmp(name, "dropped")) dropped++;
  else buffer(NAMED(BUFFER_TRACING_KERNEL_DISPATCH, 11), &dispatch, sizeof dispatch);
}

void gpu_copy(int bytes, int ns) {
  report(NAMED(CALLBACK_TRACING_HIP_RUNTIME_API, 5), 1, NULL);
  Copy copy = {.operation = NAMED(MEMORY_COPY_HOST_TO_DEVICE, 2), .correlation_id.internal = last_correlation, .start_timestamp = now, .end_timestamp = now + ns, .bytes = bytes};
  buffer(NAMED(BUFFER_TRACING_MEMORY_COPY, 10), &copy, sizeof copy);
}

// A pushed range of this name or its pop, with a started one around it.
void gpu_range(const char *name) {
  int kind = NAMED(CALLBACK_TRACING_MARKER_CORE_API, 7);
  rocprofiler_callback_tracing_marker_api_data_t marker = {.args.roctxRangePushA.message = name, .retval.roctx_range_id_t_retval = 9};
  report(kind, name ? NAMED(MARKER_CORE_API_ID_roctxRangePushA, 1) : NAMED(MARKER_CORE_API_ID_roctxRangePop, 2), &marker);
  if (name) marker.args.roctxRangeStartA.message = "started";
  else marker.args.roctxRangeStop.id = 9;
  report(kind, name ? NAMED(MARKER_CORE_API_ID_roctxRangeStartA, 3) : NAMED(MARKER_CORE_API_ID_roctxRangeStop, 4), &marker);
}

void gpu_wait(void) { report(NAMED(CALLBACK_TRACING_HIP_RUNTIME_API, 5), 2, NULL); }
void gpu_resume(void) { report(NAMED(CALLBACK_TRACING_MARKER_CONTROL_API, 8), NAMED(MARKER_CONTROL_API_ID_roctxProfilerResume, 1), NULL); }
void gpu_set(int bytes, int ns) {}
void gpu_capture(int is_on) {}
void gpu_replay(void) {}
