__global__ void scale(float *v) {
  v[threadIdx.x] *= 3.0f;
}

__global__ void fill(float *v) {
  v[threadIdx.x] = 1.0f;
}
