// Memory and code that go away under the recorder, and stacks that end early.
// With -DLIBRARY it is as much of MPI and of Python as the recorder looks for.
#ifdef LIBRARY
int MPI_Barrier(int world) { return world; }
char PyCode_Type;
const char *Py_GetVersion(void) { return "3.12.1 (stand-in)"; }
int Py_IsInitialized(void) { return 0; }
void PyGILState_GetThisThreadState(void) {}
void PyCode_Addr2Line(void) {}
#else
#include "hooks.h"
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 65536, STACK = 4 * PAGE };
static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);

static void launch(void) {
  uint64_t id;
  begin("kernel", 0, &id);
  end(id);
}

// The unwind rules do not know of the switch, so they lead past the top of the new stack.
void call_on(char *top, void *function);
#ifdef __aarch64__
__asm__("call_on: .cfi_startproc; stp x19, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -8;"
        "mov x19, sp; mov sp, x0; mov x0, 0; blr x1; mov sp, x19; ldp x19, x30, [sp], 16; ret; .cfi_endproc");
#else
__asm__("call_on: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; mov %rsp, %rbx; mov %rdi, %rsp;"
        "xor %edi, %edi; call *%rsi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc");
#endif

int main(void) {
  begin = hook("begin_parallel_for"), end = hook("end_parallel_for");
  void *library = dlopen("./library.so", RTLD_NOW);
  launch();
  // Where the stack has no limit, the main thread's is said to reach down to here.
  char *top = (char *)((uintptr_t)sbrk(STACK + 2 * PAGE) / PAGE * PAGE + PAGE + STACK);
  for (volatile int round = 0; round < 4; round++) {
    call_on(top, launch);
    if (round == 1 && mprotect(top, PAGE, PROT_NONE)) return 1;
  }
  call_on(top, dlsym(RTLD_DEFAULT, "MPI_Barrier"));
  dlclose(library);
  launch();
}
#endif
