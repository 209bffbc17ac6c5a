// plugin_host [local|global|unload PATH]...: loads every plugin, then calls them all.
// One that is to be unloaded is called at once instead.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int (*plugins[16])(void), count = 0;
  for (int i = 1; i + 1 < argc; i += 2) {
    void *library = dlopen(argv[i + 1], RTLD_NOW | (strcmp(argv[i], "global") ? RTLD_LOCAL : RTLD_GLOBAL));
    if (!library) return puts(dlerror()), 1;
    plugins[count++] = (int (*)(void))dlsym(library, "plugin");
    if (!strcmp(argv[i], "unload")) printf("%d\n", plugins[--count]()), dlclose(library);
  }
  if (chdir("/")) return 1;
  for (int i = 0; i < count; i++) printf("%d\n", plugins[i]());
}
