// Leaves a stand-in GPU idle for 5 ms between each two kernels. With an argument, its clock is real.
#include <unistd.h>

#include "gpu.h"

#pragma weak gpu_start_in_real_time

int main(int count, char **arguments) {
  count > 1 ? gpu_start_in_real_time() : gpu_start();
  for (int step = 0; step < 10; step++) {
    gpu_launch("flux", 1000000, 0); // @flux
    gpu_wait();                     // @wait
    usleep(5000);
  }
  gpu_launch("_Z23ncclDevKernel_AllReducev", 3000000, 0);
  gpu_wait();
}
