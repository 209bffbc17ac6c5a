"""Parallel loops of each sort in one function. It does not import kernscope."""

import numba
import numpy


@numba.stencil
def shifted(cells):
    return cells[-1]


@numba.njit(parallel=True, cache=True)
def relax(cells):
    for i in numba.prange(len(cells)):  # @fill
        cells[i] = i
    for _ in range(2):
        for i in numba.prange(len(cells) // 2):  # @halve
            cells[i] /= 2
    cells = shifted(cells)  # @shift
    cells = numpy.sqrt(cells[1:])  # @root
    ramp = numpy.arange(7)  # @ramp
    return cells[1:].max() + ramp[1]  # @most


@numba.njit(parallel=True, cache=True)
def slow(count):
    total = 0.0
    for i in numba.prange(count):  # @slow
        total += 1 / numpy.sqrt(i + 1.0)
    return round(total)


for _ in range(3):
    print(relax(numpy.zeros(1000)), numba.threading_layer())
print(slow(100_000_000))
