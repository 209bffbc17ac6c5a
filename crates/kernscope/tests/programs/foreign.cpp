// Other tools' annotations: NVTX through its real headers, and the symbols that the macros of
// Caliper, the plugin loader of RAJA and MPI_Pcontrol come to. Built with -DLIBRARIES it is
// those libraries instead, which only count their calls.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <thread>

namespace cali {
struct Function { Function(const char *); ~Function(); };
struct Loop {
  struct Iteration { void *state; ~Iteration(); };
  void *state;
  Loop(const char *);
  ~Loop();
  void end();
};
} // namespace cali
extern "C" {
unsigned long cali_create_attribute(const char *, int, int);
void cali_begin_region(const char *), cali_end_region(const char *), cali_begin_string(unsigned long, const char *), cali_end(unsigned long);
int MPI_Pcontrol(int, ...), library_calls();
}

#ifdef LIBRARIES
static int calls;
cali::Function::Function(const char *) { cali_begin_region("Caliper's own call"); }
cali::Function::~Function() { cali_end_region("Caliper's own call"); }
cali::Loop::Loop(const char *) { calls++; }
cali::Loop::~Loop() { end(); }
void cali::Loop::end() { calls++; }
cali::Loop::Iteration::~Iteration() { calls++; }
unsigned long cali_create_attribute(const char *, int, int) { return 100 + calls++; }
void cali_begin_region(const char *) { calls++; }
void cali_end_region(const char *) { calls++; }
void cali_begin_string(unsigned long, const char *) { calls++; }
void cali_end(unsigned long) { calls++; }
int MPI_Pcontrol(int, ...) { return calls++; }
int library_calls() { return calls; }
#else
#include <nvtx3/nvToolsExt.h>

struct Context { int platform; std::string name; };
struct Plugin {
  virtual ~Plugin();
  virtual void init(), preCapture(), postCapture(), preLaunch(const Context &), postLaunch(const Context &), finalize();
};

template <class Body> void forall(const char *name, Body body) {
  const char *path = getenv("RAJA_PLUGINS");
  Plugin *plugin = path ? ((Plugin * (*)()) dlsym(dlopen(path, RTLD_NOW), "RAJAGetPlugin"))() : nullptr;
  if (plugin) plugin->preLaunch({1, name});
#pragma omp parallel
  body();
  if (plugin) plugin->postLaunch({1, name});
}

static void with_caliper() {
  cali::Function function("with_caliper");
  auto subkernel = cali_create_attribute("subkernel", 3, 256), note = cali_create_attribute("note", 3, 0);
  cali_begin_region("ADD"); // @add
  cali_begin_string(note, "not nested");
  cali_begin_string(subkernel, "ADD_1");
  forall("a name too long for a short string", [] {}); // @named
  cali_end(subkernel);
  cali_end_region("ADD");
  cali_end(note);
  cali::Loop loop("reps");
  for (int i = 0; i < 4; i++) {
    cali::Loop::Iteration iteration{};
    forall("", [] {}); // @unnamed
  }
  loop.end();
}

static void with_nvtx() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxRangePushA("outer"); // @outer
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePushW(L"wide Δt");
  nvtxMarkA("mark");
  nvtxRangePop();
  nvtxDomainRangePop(domain);
  nvtxRangePop();
  nvtxRangeId_t range = nvtxRangeStartA("across threads");
  std::thread([=] { nvtxRangeEnd(range); }).join();
}

int main() {
  with_caliper();
  with_nvtx();
  MPI_Pcontrol(0);
  forall("paused", [] {});
  MPI_Pcontrol(1);
  forall("resumed", [] {});
  printf("%d calls reached the libraries\n", library_calls());
}
#endif
