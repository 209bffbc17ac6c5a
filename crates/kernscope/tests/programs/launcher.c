// A runtime in miniature, to be built as a library: launch() is one kernel.
#include "hooks.h"

void launch(const char *label) {
  static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);
  if (!end) begin = hook("begin_parallel_for"), end = hook("end_parallel_for");
  uint64_t id;
  begin(label, 0, &id); // @in_launcher
  end(id);
}
