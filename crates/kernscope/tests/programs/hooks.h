// The Kokkos tool hooks, loaded as Kokkos 4 loads them.
#pragma once
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *hook(const char *name) {
  char path[4096], symbol[100];
  sscanf(getenv("KOKKOS_TOOLS_LIBS"), "%4095[^;]", path);
  void *tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  snprintf(symbol, sizeof symbol, "kokkosp_%s", name);
  if (!tool) puts(dlerror()), exit(1);
  return dlsym(tool, symbol);
}

#define HOOK(name, ...) ((void (*)(__VA_ARGS__))hook(name))
