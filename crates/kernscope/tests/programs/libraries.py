"""Launches through real libraries, each with a runtime of its own."""

import numpy
import nvtx
import pyopencl
from sklearn.cluster import KMeans

SOURCE = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"


def cluster():
    points = numpy.random.default_rng(0).random((2000, 4))
    return KMeans(3, n_init=1, random_state=0).fit(points).n_iter_  # @fit


@nvtx.annotate("doubling", domain="demo")
def double():
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
    queue = pyopencl.CommandQueue(context)
    data = numpy.ones(64, numpy.float32)
    buffer = pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    twice = pyopencl.Program(context, SOURCE).build().twice
    for _ in range(3):
        twice(queue, data.shape, None, buffer)  # @twice
    pyopencl.enqueue_copy(queue, data, buffer)  # @copy
    return data[0]


whole = nvtx.start_range("whole")
print(cluster(), double())
nvtx.mark("done")
nvtx.end_range(whole)
