"""What is run. What each program must give is written at its lines; see expectations.py."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent / "gpu-programs"


@dataclass(frozen=True)
class Scenario:
    name: str
    program: str
    # Python's packages that it imports.
    packages: tuple[str, ...] = ()
    uses_cublas: bool = False
    has_static_runtime: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    # A part of each warning that the report must have. It must have no other.
    warnings: tuple[str, ...] = ()
    is_killed: bool = False
    # Whether it prints `ns_per_launch`, to be compared with a run without kernscope.
    measures_overhead: bool = False
    limit_s: float = 45

    @property
    def source(self) -> Path:
        return PROGRAMS / self.program

    @property
    def is_compiled(self) -> bool:
        return self.program.endswith(".cu")


TORCH = ("torch",)
NO_TIME = "No time is known for"

# The quickest and most basic come first, in case time runs out.
SCENARIOS = (
    Scenario("driver", "driver.py"),
    Scenario("launch-ex", "launch_ex.py"),
    Scenario("threads", "threads.py"),
    Scenario("streams", "streams.py"),
    Scenario("graphs", "graphs.py"),
    Scenario("context", "context.py"),
    Scenario("virtual-memory", "virtual_memory.py"),
    Scenario("killed", "killed.py", is_killed=True, warnings=(NO_TIME,)),
    Scenario("cublas-python", "cublas.py", uses_cublas=True),
    Scenario("runtime-static", "runtime.cu", has_static_runtime=True),
    Scenario("runtime-shared", "runtime.cu"),
    Scenario("memory", "memory.cu"),
    Scenario("cublas", "cublas.cu", uses_cublas=True),
    Scenario("nvtx", "nvtx.cu"),
    Scenario(
        "device-graph",
        "device_graph.cu",
        has_static_runtime=True,
        variables={"KERNSCOPE_DEVICE_GRAPHS": "whole"},
    ),
    Scenario("overhead", "overhead.cu", measures_overhead=True),
    Scenario("overhead-python", "overhead.py", measures_overhead=True),
    Scenario("pytorch-eager", "pytorch_eager.py", TORCH, limit_s=120),
    Scenario("pytorch-backward", "pytorch_backward.py", TORCH, limit_s=90),
    Scenario(
        "pytorch-profiler",
        "pytorch_profiler.py",
        TORCH,
        warnings=("took CUPTI over", NO_TIME),
        limit_s=90,
    ),
    Scenario("cupy", "cupy_kernels.py", ("cupy",), limit_s=90),
    Scenario("numba", "numba_kernel.py", ("numba",), limit_s=90),
    Scenario("triton", "triton_kernel.py", ("torch", "triton"), limit_s=90),
    Scenario(
        "jax",
        "jax_jit.py",
        ("jax",),
        variables={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
        limit_s=90,
    ),
    Scenario("pytorch-compiled", "pytorch_compiled.py", TORCH, limit_s=180),
)
