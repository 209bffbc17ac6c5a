// MPI's sorts of call around an OpenMP kernel. The first argument picks what else happens.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank, size;

__attribute__((noinline)) static void work(int microseconds) {
#pragma omp parallel num_threads(1) // @work
  usleep(microseconds);
  __asm__ volatile("");
}

__attribute__((noinline)) static long exchange(void) {
  int next = (rank + 1) % size, previous = (rank + size - 1) % size, in = 0, shown = rank + 10;
  long sum = 0, all = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  for (int step = 0; step < 3; step++) {
    int out = rank * 100 + step;
    MPI_Irecv(&in, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[0]); // @irecv
    MPI_Isend(&out, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[1]); // @isend
    MPI_Waitall(2, requests, statuses); // @waitall
    sum += in;
  }
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 7, &in, 1, MPI_INT, previous, 7, MPI_COMM_WORLD, statuses); // @sendrecv
  sum += in + statuses[0].MPI_TAG;

  MPI_Win window;
  int *base;
  // MPICH 4.0 misplaces a window that is not aligned to 16 bytes.
  MPI_Win_allocate(16, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  *base = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
  MPI_Rget_accumulate(&shown, 1, MPI_INT, &in, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window, requests); // @rget
  MPI_Wait(requests, statuses);
  MPI_Win_unlock(next, window);
  MPI_Win_free(&window);
  sum += in;

  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "numbers", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * sizeof rank, &shown, 1, MPI_INT, statuses); // @write
  MPI_File_close(&file);

  // An error that is returned must reach the program.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  sum += 1000 * (MPI_Send(&in, 1, MPI_INT, size, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
  MPI_Allreduce(&sum, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD); // @allreduce
  return all;
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  MPI_Init(&argc, &argv);
  if (!strcmp(mode, "hang")) signal(SIGTERM, SIG_IGN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (!strcmp(mode, "calls")) {
    long all = exchange();
    if (rank == 0) printf("%ld\n", all);
  }
  for (int launch = 0; launch <= rank; launch++) work(0);
  if (!strcmp(mode, "uneven")) work(rank == 1 ? 1200000 : 0);
  MPI_Barrier(MPI_COMM_WORLD); // @barrier
  if (!strcmp(mode, "crash") && rank == 1) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  if (!strcmp(mode, "crash") || !strcmp(mode, "hang")) {
    MPI_Request never;
    MPI_Irecv(&size, 1, MPI_INT, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &never);
    printf("%d\n", getpid()), fflush(stdout);
    if (rank == 0) MPI_Wait(&never, MPI_STATUS_IGNORE);
    sleep(60);
  }
  MPI_Finalize();
  return 0;
}
