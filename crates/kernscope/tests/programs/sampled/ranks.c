// Rank 1 is slow in its own code. With `single`, MPI is called from inside a parallel region, and
// with `apart` each rank reduces alone. With `crowded` the work is even, and rank 1 shares its core.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "burn.h"

__attribute__((noinline)) void chemistry(int rank) {
  BURN(rank ? 60 : 5);  // @chemistry
}

void *rival(void *none) {
  for (;;) BURN(1000);
}

int main(int count, char **words) {
  int rank, provided;
  MPI_Init_thread(&count, &words, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  static double values[100], sums[100];
  if (count > 1 && words[1][0] == 'a') {
    MPI_Comm own;
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &own);
    MPI_Allreduce(values, sums, rank ? 1 : 100, MPI_DOUBLE, MPI_SUM, own);
  } else if (count > 1 && words[1][0] == 'c') {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    pthread_t thread;
    if (rank) sched_setaffinity(0, sizeof one, &one);
    for (int rivals = 0; rivals < 12 * rank; rivals++) pthread_create(&thread, 0, rival, 0);
    BURN(200);
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (count > 1) {
#pragma omp parallel num_threads(2)
    for (int step = 0; step < 5; step++) {
      usleep(rank ? 200000 : 10000);
#pragma omp single
      MPI_Barrier(MPI_COMM_WORLD);
    }
  } else {
    for (int step = 0; step < 5; step++) {
      chemistry(rank);
      MPI_Allreduce(values, sums, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      MPI_Sendrecv(values, 3, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, sums, 100, MPI_INT, rank ? 0 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  return MPI_Finalize();
}
