// Prints the ns of thread time that a cheap MPI call takes: from one site, and from two in turn.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
  int calls = atoi(argv[1]), is_done, value = 0;
  MPI_Init(&argc, &argv);
  MPI_Request request = MPI_REQUEST_NULL;
  double start = now();
  for (int call = 0; call < calls; call++) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  double middle = now();
  for (int call = 0; call < calls; call += 2) {
    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  printf("%f %f\n", (middle - start) / calls, (now() - middle) / calls);
  return MPI_Finalize();
}
