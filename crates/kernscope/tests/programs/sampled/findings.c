// SERIAL_MS on one thread, and then a region whose second thread takes SHORTER_US.
#include <unistd.h>

#include "burn.h"

int main(void) {
  BURN(SERIAL_MS);  // @serial
#pragma omp parallel for num_threads(2)  // @region
  for (int i = 0; i < 2; i++) usleep(i ? SHORTER_US : 600000);
}
