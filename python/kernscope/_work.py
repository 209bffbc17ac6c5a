"""Declares the work of kernels and regions. With no recorder, each is a test and a return."""

from __future__ import annotations

from . import _regions


def kernel_work(*, bytes: float = 0, flops: float = 0) -> None:
    """Says what the next kernel that this thread launches moves and computes."""
    if _regions.recorder is not None:
        _regions.recorder.kernel_work(int(bytes), int(flops), None)


def region_work(*, bytes: float = 0, flops: float = 0) -> None:
    """Adds to what this call of the innermost region moves and computes."""
    if _regions.recorder is not None:
        _regions.recorder.region_work(int(bytes), int(flops))
