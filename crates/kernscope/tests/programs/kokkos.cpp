#include <Kokkos_Core.hpp>
#include <cstdio>
#include <stdexcept>
#include <thread>

using Field = Kokkos::View<double *>;
constexpr int N = 256;

template <class Body> void par_for(const char *label, const Body &body) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<>(0, N), body);
}

struct Smooth {
  struct Pass {};
  Field u;
  KOKKOS_FUNCTION void operator()(Pass, int i) const { u(i) /= 2; }
  KOKKOS_FUNCTION void operator()(int i) const { u(i) += 1; }
};

double step(Field u, Field v) {
  Kokkos::Profiling::pushRegion("step");
  par_for("update", KOKKOS_LAMBDA(int i) { u(i) += i; });                      // @first
  par_for("update", KOKKOS_LAMBDA(int i) { u(i) *= 2; });                      // @second
  par_for("functor", Smooth{u});                                               // @functor
  par_for("solver.cpp::77::solve", KOKKOS_LAMBDA(int i) { u(i) -= 1; });
  Kokkos::parallel_for(N, KOKKOS_LAMBDA(int i) { u(i) += 1; });                // @unlabelled
  Kokkos::parallel_for(Kokkos::RangePolicy<Smooth::Pass>(0, N), Smooth{u});    // @tagged
  Kokkos::parallel_scan("scan", N, KOKKOS_LAMBDA(int, int &t, bool) { t++; }); // @scan
  Kokkos::deep_copy(v, u);                                                     // @copy
  std::thread([=] { par_for("worker", KOKKOS_LAMBDA(int i) { v(i) += 1; }); }).join(); // @worker
  double sum = 0;
  Kokkos::parallel_reduce("sum", N, KOKKOS_LAMBDA(int i, double &t) { t += v(i); }, sum); // @reduce
  Kokkos::Profiling::popRegion();
  return sum;
}

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::Tools::declareMetadata("mesh", "coarse");
  { Field scratch("scratch", 1 << 17); }
  Field u("u", N), v("v", N); // @views
  if (argc > 1) {
    try {
      par_for("throws", [](int) { throw std::runtime_error("no"); });
    } catch (const std::runtime_error &) {
    }
  }
  uint32_t section;
  Kokkos::Profiling::createProfileSection("late steps", &section);
  for (int n = 0; n < 3; n++) {
    if (n > 0) Kokkos::Profiling::startSection(section);
    std::printf("%.1f\n", step(u, v));
    if (n > 0) Kokkos::Profiling::stopSection(section);
  }
  Kokkos::Profiling::markEvent("done");
}
