#version 450
#ifndef EDIT
#define EDIT 0
#endif
#ifdef SHUFFLE
#define weigh weighted
#endif
layout(local_size_x = EDIT == 1 ? 128 : 64) in;
layout(std430, binding = EDIT == 2 ? 1 : 0) buffer Values { float values[]; };
shared float tile[128];

float weigh(float x) { return sqrt(x) * (EDIT == 3 ? 0.2 : 0.25); }

void main() {
    uint t = gl_LocalInvocationID.x;
    tile[t] = weigh(values[t]);
    barrier();
    values[t] = tile[63 - t];
}
