"""The recorder's functions, if its library is in this process."""

from __future__ import annotations

import ctypes
import threading
from ctypes import (
    CFUNCTYPE,
    PYFUNCTYPE,
    c_char_p,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

_REGION = 0


class _Interface(ctypes.Structure):
    """The start of the table in `interface.rs`. Its functions are too quick to give up the GIL."""

    _fields_ = (
        ("size", c_size_t),
        ("begin", PYFUNCTYPE(c_uint64, c_void_p, c_uint32, c_char_p, c_size_t)),
        ("end", PYFUNCTYPE(None, c_uint64)),
        ("pop", c_void_p),
        ("repeat", c_void_p),
        ("pause", CFUNCTYPE(None)),
        ("resume", CFUNCTYPE(None)),
        ("unused", c_void_p * 7),
        ("kernel_work", PYFUNCTYPE(None, c_int64, c_int64, c_void_p)),
        ("region_work", PYFUNCTYPE(None, c_int64, c_int64)),
    )


class _WrittenSite(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("function", c_char_p), ("line", c_uint32))


def _ignore(*_: object) -> None:
    pass


class Recorder:
    def __init__(self, library: ctypes.CDLL, table: _Interface) -> None:
        self.library = library
        self._begin, self.end = table.begin, table.end
        self.pause, self.resume = table.pause, table.resume
        # The table of an older command ends sooner.
        has_work = table.size >= ctypes.sizeof(table)
        self.kernel_work = table.kernel_work if has_work else _ignore
        self.region_work = table.region_work if has_work else _ignore
        self.thread_id = threading.get_ident
        # The recorder knows a site by its address, so none is ever freed.
        self._sites: dict[tuple[str, str, int], _WrittenSite] = {}

    def begin(self, label: bytes, site: tuple[str, str, int] | None = None) -> int:
        """Begins a region, at a file, function and line or else at the caller's."""
        if site and site not in self._sites:
            file, function = (it.encode(errors="backslashreplace") for it in site[:2])
            self._sites.setdefault(site, _WrittenSite(file, function, site[2]))
        address = site and ctypes.addressof(self._sites[site])
        token: int = self._begin(address, _REGION, label, len(label))
        return token


def find() -> Recorder | None:
    library = ctypes.CDLL(None)
    if not hasattr(library, "kernscope_get_interface"):
        return None
    library.kernscope_get_interface.restype = ctypes.POINTER(_Interface)
    table = library.kernscope_get_interface()
    return Recorder(library, table.contents) if table else None
