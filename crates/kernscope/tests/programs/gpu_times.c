// Launches kernels on a stand-in GPU, for exactly the times in the environment. Its arguments are
// the modules to load; `flux` is launched from the first.
#include <stdio.h>
#include <stdlib.h>

void gpu_start(void), gpu_wait(void), gpu_launch(const char *name, int ns, int device);
void gpu_load(const char *path, const char *bytes, size_t size);

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static void load(const char *path) {
  static char bytes[1 << 20];
  gpu_load(path, bytes, fread(bytes, 1, sizeof bytes, fopen(path, "rb")));
}

int main(int argc, char **argv) {
  gpu_start();
  if (argc > 1) load(argv[1]);
  for (int i = 0; i < setting("FLUXES", 10); i++) gpu_launch("flux", setting("FLUX_NS", 1000), 0); // @flux
  for (int i = 2; i < argc; i++) load(argv[i]);
  for (int i = 0; i < 10; i++) gpu_launch("halo", 800, 0);
  for (int i = 0; i < 10; i++) gpu_launch(getenv("LABEL") ? getenv("LABEL") : "sum", 600, 0);
  gpu_wait();
}
