// A Kokkos tool, an NVTX tool and a ROCTx library at once, which prints what it is told.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

void kokkosp_init_library(int position) { printf("init %d\n", position); }
void kokkosp_finalize_library(void) { puts("finalize"); }
void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *id) { printf("for %s\n", name), *id = 42; }
void kokkosp_end_parallel_for(uint64_t id) { printf("end %lu\n", id); }
void kokkosp_push_profile_region(const char *name) { printf("push %s\n", name); }
void kokkosp_pop_profile_region(void) { puts("pop"); }
void kokkosp_profile_event(const char *name) { kokkosp_push_profile_region(name); }
void kokkosp_declare_metadata(const char *key, const char *value) { printf("%s is %s\n", key, value); }
int roctxRangePushA(const char *name) { return printf("push %s\n", name); }
int roctxRangePop(void) { return puts("pop"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
  NvtxFunctionTable table;
  unsigned size;
  if (!((const NvtxExportTableCallbacks *)table_of(NVTX_ETID_CALLBACKS))->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)roctxRangePushA;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)roctxRangePop;
  return size > NVTX_CBID_CORE_RangePop;
}
