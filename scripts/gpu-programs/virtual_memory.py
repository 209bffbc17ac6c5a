"""Virtual memory counts from its creation until its last mapping is gone."""

from ctypes import byref, c_size_t, c_uint32, c_uint64

from cuda_driver import Gpu, cu

gpu, size, zero = Gpu(), c_size_t(1 << 21), c_size_t(0)
# A CUmemAllocationProp: pinned, with no handle to share, on device 0.
how = byref((c_uint32 * 8)(1, 0, 1, 0))
handle, start = c_uint64(), c_uint64()
made = (byref(handle), size, how, zero)
cu.cuLaunchKernel(*gpu.spinning(0))  # @kernel calls=1
cu.cuMemAddressReserve(byref(start), size, zero, zero, zero)
cu.cuMemCreate(*made)  # @memory count=1 at_peak_bytes=2097152 unfreed_bytes=0
cu.cuMemMap(start, size, zero, handle, zero)
cu.cuMemRelease(handle)
cu.cuMemCreate(*made)  # @memory at_peak_bytes=2097152 unfreed_bytes=2097152
cu.cuMemUnmap(start, size)
cu.cuCtxSynchronize()
print("{}")
