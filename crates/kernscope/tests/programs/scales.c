// Two teams that sleep, so that their times do not depend on how many cores are free.
#include <omp.h>
#include <unistd.h>

int main(void) {
#pragma omp parallel // @shared
  usleep(200000 / omp_get_num_threads());
#pragma omp parallel // @fixed
  usleep(300000);
}
