"""Tells the command of code that has no file: a notebook's cells, and a REPL's statements."""

from __future__ import annotations

import atexit
import os
import sys

from . import _regions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The cells of IPython have files' names. Its shell knows the number of each.
shells: list[Any] = []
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


def _all() -> dict[str, dict[str, object]]:
    """The name and text of each piece of code, by the name that it was compiled under."""
    linecache = sys.modules.get("linecache")
    # From Python 3.13.3, statements are kept apart, by more than their name.
    statements = getattr(linecache, "_interactive_cache", {})
    entries = {key[0]: entry for key, entry in list(statements.items())}
    entries.update(getattr(linecache, "cache", {}))
    texts = {file: it[2] for file, it in entries.items() if len(it) > 2}
    found: dict[str, dict[str, object]] = {
        file: {"name": file, "text": "".join(lines)}
        for file, lines in texts.items()
        if file.startswith(("<python-input-", "<stdin"))
    }
    for shell in shells:
        for file, number in shell.compile._filename_map.items():
            if file in texts:
                found[file] = _cell(shell, number, "".join(texts[file]))
    return found


def _cell(shell: Any, number: int, python: str) -> dict[str, object]:
    """The cell that `python` was made from, as the notebook shows it.

    IPython drops a cell's first lines if they are blank. A cell magic such as `%%capture` runs the
    rest of its cell as one more, which some versions give the next number.
    """
    history = getattr(shell.history_manager, "input_hist_raw", ())
    for at in (number, number - 1):
        text = history[at] if 0 < at < len(history) else ""
        lines = text.splitlines(keepends=True)
        first = _next_with_text(lines, 0)
        is_magic = text.lstrip().startswith("%%")
        for start in [first] + [_next_with_text(lines, first + 1)] * is_magic:
            if _gives(shell, "".join(lines[start:]), python):
                return {"name": f"In[{at}]", "text": text, "lines_before": start}
    return {"name": f"In[{number}]", "text": python}


def _next_with_text(lines: list[str], start: int) -> int:
    return next((at for at in range(start, len(lines)) if lines[at].strip()), start)


def _gives(shell: Any, source: str, python: str) -> bool:
    """Whether IPython makes `python` of `source`, with each line in its place."""
    if source.rstrip() == python.rstrip():
        return True
    is_aligned = source.rstrip().count("\n") == python.rstrip().count("\n")
    if not (is_aligned or source.startswith("%%")):
        return False
    # `%%kernscope` makes a comment of its own line.
    source = "# " + source if python.startswith("# %%kernscope") else source
    try:
        made: str = shell.input_transformer_manager.transform_cell(source)
    except Exception:  # noqa: BLE001
        return False
    return made.rstrip() == python.rstrip()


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
