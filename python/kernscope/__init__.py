"""Finds the slow line of a Python program, with the `kernscope` command.

    with kernscope.profile() as p:
        step()
    p.lines.to_pandas()

`kernscope.pth` imports this into each Python under `kernscope run`, so importing it must stay
cheap: whatever needs more of the standard library is loaded on first use.
"""

from __future__ import annotations

import sys

# The wheel names no version, since older Pythons may install it for the command.
if sys.version_info[:2] < (3, 10):  # noqa: UP036
    raise ImportError("the kernscope package needs Python 3.10 or later")

from . import _imports, _typed
from ._regions import pause, region, resume
from ._work import kernel_work, region_work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._command import CommandError
    from ._magic import load_ipython_extension
    from ._recording import attach, profile
    from ._results import Comparison, Profile, compare, load
    from ._tables import Table
else:
    _MODULES = {
        "CommandError": "_command",
        "load_ipython_extension": "_magic",
        "attach": "_recording",
        "profile": "_recording",
        "Comparison": "_results",
        "Profile": "_results",
        "compare": "_results",
        "load": "_results",
        "Table": "_tables",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'kernscope' has no attribute {name!r}")
        return getattr(
            __import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name
        )

    def __dir__():
        return __all__


__all__ = [
    "CommandError",
    "Comparison",
    "Profile",
    "Table",
    "attach",
    "compare",
    "kernel_work",
    "load",
    "load_ipython_extension",
    "pause",
    "profile",
    "region",
    "region_work",
    "resume",
]


def _mark_numbas_loops() -> None:
    from ._numba import mark_loops

    mark_loops()


def _add_the_magic() -> None:
    from ._magic import add_to_every_shell

    add_to_every_shell()


_imports.after("numba", _mark_numbas_loops)
_imports.after("IPython.core.interactiveshell", _add_the_magic)
_typed.follow()
