// Arguments: the doubles in `tmp`, and how to end. As a rank of a job, rank 1 has twice as many.
#include <Kokkos_Core.hpp>
#include <csignal>

using Field = Kokkos::View<double *>;

int main(int count, char **words) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  const int size = atoi(words[1]) * (rank && *rank == '1' ? 2 : 1);
  const std::string ending = count > 2 ? words[2] : "";
  Kokkos::initialize();
  {
    Field big("big", 8 << 20), small("small", 1000); // @big
    Kokkos::kokkos_malloc("lost", 4096); // @lost
    for (int step = 0; step < 5; step++) {
      Field tmp("tmp", size); // @tmp
      Kokkos::parallel_for("scale", size, KOKKOS_LAMBDA(int i) { tmp(i) = 2 * big(i); });
      if (ending == "kill") raise(SIGKILL);
    }
    try {
      if (!ending.empty()) Field("huge", 1ull << 47); // @huge
    } catch (const std::exception &) {
      if (ending == "abort") throw;
    }
  }
  Kokkos::finalize();
}
