// Parallel regions in C++: behind wrappers, in lambdas, methods and templates.
#include <cstdio>
#include <vector>

template <class Body> void par_for(int n, Body body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) body(i);
}

template <class Body> __attribute__((noinline)) void outlined_for(int n, const Body &body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) body(i);
}

struct Double {
  double *data;
  void operator()(int i) const { data[i] *= 2; }
};

struct Array {
  std::vector<double> data = std::vector<double>(100);
  double &operator()(int i) { return data[i]; }
};

// An array can be called too, but this is no wrapper.
template <class Field> void fill(Field &field) {
#pragma omp parallel for // @on_array
  for (int i = 0; i < 100; i++) field(i) = i;
}

namespace hydro {
struct Mesh {
  Array u;
  void step() {
#pragma omp parallel for // @method
    for (int i = 0; i < 100; i++) u(i) += 1;
  }
};
} // namespace hydro

namespace {
void advance(Array &u) {
  auto stage = [&](double by) {
#pragma omp parallel for // @in_lambda
    for (int i = 0; i < 100; i++) u(i) += by;
  };
  stage(1);
  stage(2);
  par_for(100, [&](int i) { u(i) += 1; });      // @first_lambda
  par_for(100, [&](int i) { u(i) += 2; });      // @second_lambda
  outlined_for(100, [&](int i) { u(i) += 3; }); // @not_inlined
  par_for(100, Double{u.data.data()});          // @functor
  outlined_for(100, Double{u.data.data()});     // @functor_not_inlined
}
} // namespace

int main() {
  hydro::Mesh mesh;
  fill(mesh.u);
  mesh.step();
  advance(mesh.u);
  std::printf("%.1f\n", mesh.u(99));
}
