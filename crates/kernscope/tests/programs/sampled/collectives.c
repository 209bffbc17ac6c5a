// On two ranks. Rank 0 is the root, works in place, and gives no datatype where it needs none.
#include <mpi.h>

int main(int count, char **words) {
  int rank, counts[2] = {3, 5}, starts[2] = {0, 8};
  static double ours[16], all[16];
  MPI_Init(&count, &words);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  void *own = rank ? ours : MPI_IN_PLACE;
  MPI_Datatype own_type = rank ? MPI_DOUBLE : MPI_DATATYPE_NULL, root_type = rank ? MPI_DATATYPE_NULL : MPI_DOUBLE;
  MPI_Gather(own, 2, own_type, all, 2, root_type, 0, world);
  MPI_Scatter(all, 7, root_type, own, 7, own_type, 0, world);
  MPI_Gatherv(own, 5, own_type, all, rank ? 0 : counts, starts, root_type, 0, world);
  MPI_Scatterv(all, rank ? 0 : counts, starts, root_type, own, 5, own_type, 0, world);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, counts, starts, MPI_DOUBLE, world);
  MPI_Reduce_scatter(all, ours, counts, MPI_DOUBLE, MPI_SUM, world);
  MPI_Alltoall(ours, 3, MPI_DOUBLE, all, 3, MPI_DOUBLE, world);
  int received[2] = {counts[rank], counts[rank]};
  MPI_Alltoallv(ours, counts, starts, MPI_DOUBLE, all, received, starts, MPI_DOUBLE, world);
  return MPI_Finalize();
}
