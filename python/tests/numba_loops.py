"""Parallel loops of each sort in one function. It does not import kernscope."""

import numba
import numpy


@numba.njit(parallel=True, cache=True)
def relax(cells):
    for i in numba.prange(len(cells)):  # @fill
        cells[i] = i
    for _ in range(2):
        for i in numba.prange(len(cells) // 2):  # @halve
            cells[i] /= 2
    cells = numpy.sqrt(cells)  # @root
    return cells[1:].max()  # @most


for _ in range(3):
    print(relax(numpy.zeros(1000)), numba.threading_layer())
