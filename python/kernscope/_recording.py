"""The profile of one block, in an interpreter that is already running."""

from __future__ import annotations

import atexit
import ctypes
import functools
import itertools
import os
import shutil
import tempfile
import threading
import warnings
from pathlib import Path

from . import _regions, _typed
from ._command import CommandError, output_of
from ._recorder import Recorder
from ._results import Profile

#: The root of every profile, so that two of them can be compared.
_ROOT = "profile"
_TOOL_VARIABLES = (
    "OPENCL_LAYERS",
    "ROCP_TOOL_LIBRARIES",
    "OMP_TOOL_LIBRARIES",
    "KOKKOS_TOOLS_LIBS",
    "CUDA_INJECTION64_PATH",
    "NVTX_INJECTION64_PATH",
)
#: Libraries that look for tools only when they start, by a part of their path.
_EARLY_RUNTIMES = {
    "/libOpenCL": "OpenCL",
    "/libamdhip64": "HIP",
    "/libkokkoscore": "Kokkos",
    "/libomp": "LLVM's OpenMP",
    "/libiomp5": "Intel's OpenMP",
}

_is_attached = False
_numbers = itertools.count(1)
#: The process that is in a profile. A forked child is not in its parent's.
_under_way: int | None = None


@functools.cache
def _scratch() -> Path:
    """A folder that lasts until this process exits, whatever its forked children do."""
    folder, owner = tempfile.mkdtemp(prefix="kernscope-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def attach(*, trace: bool = False) -> None:
    """Loads kernscope's library into this process, paused, for `profile()`.

    Call it before the first use of OpenCL, HIP, Kokkos, NVTX or LLVM's OpenMP, which look for tools
    only when they start. With `trace=True`, profiles keep each launch. Under `kernscope run`, and
    after the first call, there is nothing to do.
    """
    _attach(trace)


def _attach(trace: bool) -> Recorder:
    global _is_attached
    if _regions.recorder is not None:
        return _regions.recorder
    library, folder = output_of("lib").rstrip("\n"), _scratch() / "recording"
    folder.mkdir(exist_ok=True)
    os.environ["KERNSCOPE_RECORDING"] = str(folder)
    os.environ["KERNSCOPE_RECORDING_SAMPLES"] = "1"
    if trace:
        os.environ["KERNSCOPE_TRACE"] = "1"
    for name in _TOOL_VARIABLES:
        os.environ.setdefault(name, library)
    loaded = Path("/proc/self/maps").read_text(errors="replace")
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    _regions.look_for_recorder()
    recorder: Recorder | None = _regions.recorder
    if recorder is None:
        raise CommandError(f"{library} could not be used as the recorder.")
    recorder.pause()
    _is_attached = True
    if "/libcuda.so" in loaded:
        recorder.library.InitializeInjection()
    for runtime in (name for part, name in _EARLY_RUNTIMES.items() if part in loaded):
        warnings.warn(
            f"{runtime} was loaded before kernscope, so its kernels may be missing. "
            "Call `kernscope.attach()` first, or start Python under `kernscope run`.",
            RuntimeWarning,
            stacklevel=3,
        )
    return recorder


class profile:
    """`with profile() as p:` runs its block, after which `p` is the block's `Profile`.

    The options are those of `kernscope report`, such as `view="lines"` or `skip="helpers.py"`.
    """

    def __init__(self, **options: object) -> None:
        self._options = options

    def __enter__(self) -> Profile:
        global _under_way
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError(
                "start a profile on the main thread; it then covers all threads"
            )
        if _under_way == os.getpid():
            raise RuntimeError(
                "a profile is under way; mark a part of it with `kernscope.region`"
            )
        # Before the block runs, which may take long.
        self._result = Profile(self._options)
        recorder = self._recorder = _attach(trace=False)
        self._process = _under_way = os.getpid()
        #: Of a region around the root, which tells this profile from the others in the recording.
        self._name = f"profile-{self._process}-{next(_numbers)}"
        if _is_attached:
            recorder.library.kernscope_begin_profile.restype = ctypes.c_void_p
            self._helper = ctypes.c_void_p(recorder.library.kernscope_begin_profile())
            recorder.resume()
        self._tokens = [recorder.begin(name.encode()) for name in (self._name, _ROOT)]
        return self._result

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        global _under_way
        _under_way = None
        # A child that was forked in the block has neither its regions nor its helper thread.
        if os.getpid() != self._process:
            return
        recorder = self._recorder
        for token in reversed(self._tokens):
            recorder.end(token)
        if _is_attached:
            recorder.pause()
            recorder.library.kernscope_end_profile(self._helper)
        recorder.library.kernscope_flush()
        _typed.write()
        folder = _scratch() / self._name
        folder.mkdir()
        numbered, path = folder / "numbered.ksp", folder / "profile.ksp"
        _keep_within(self._name, Path(_regions.folder), numbered)
        _keep_within(_ROOT, numbered, path)
        numbered.unlink()
        self._result._paths = (str(path),)


def _keep_within(region: str, source: Path, target: Path) -> None:
    output_of("export", source, "--format=ksp", "--within", region, "-o", target)
