"""Tells the command of code that has no file: a notebook's cells, and a REPL's statements."""

from __future__ import annotations

import atexit
import os
import sys

from . import _regions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The cells of IPython have files' names. Its compiler knows the number of each.
compilers: list[Any] = []
_statements = 0


def follow() -> None:
    atexit.register(write)
    is_at_prompt = (
        sys.flags.interactive or hasattr(sys, "ps1") or sys.argv in ([""], ["-"])
    )
    if sys.version_info < (3, 13) and is_at_prompt:
        sys.addaudithook(_number_statement)


def _number_statement(event: str, arguments: tuple[Any, ...]) -> None:
    """Before Python 3.13, every statement at the prompt is line 1 of `<stdin>`."""
    global _statements
    if event == "exec" and getattr(arguments[0], "co_filename", None) == "<stdin>":
        if not hasattr(sys, "ps1"):
            return  # A script that is piped in has lines of its own.
        _statements += 1
        # The importer's own way to rename code, with the functions in it.
        sys.modules["_imp"]._fix_co_filename(arguments[0], f"<stdin-{_statements}>")


def _all() -> dict[str, dict[str, str]]:
    """The name and text of each piece of code, by the name that it was compiled under."""
    linecache = sys.modules.get("linecache")
    # From Python 3.13.3, statements are kept apart, by more than their name.
    statements = getattr(linecache, "_interactive_cache", {})
    entries = {key[0]: entry for key, entry in list(statements.items())}
    entries.update(getattr(linecache, "cache", {}))
    names = {it: it for it in entries if it.startswith(("<python-input-", "<stdin"))}
    for compiler in compilers:
        names.update(
            (file, f"In[{count}]") for file, count in compiler._filename_map.items()
        )
    return {
        file: {"name": name, "text": "".join(entries[file][2])}
        for file, name in names.items()
        if len(entries.get(file, ())) > 2
    }


def write() -> None:
    """Puts them beside the recording, for `typed_code.rs`."""
    if _regions.recorder is None or not (typed := _all()):
        return
    import contextlib
    import json

    path = os.path.join(_regions.folder, f"{os.getpid()}.typed")
    with (
        contextlib.suppress(OSError),
        open(path, "w", encoding="utf-8", errors="replace") as file,
    ):
        json.dump(typed, file, ensure_ascii=False)
