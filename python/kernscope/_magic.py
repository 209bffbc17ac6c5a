"""The cell magic `%%kernscope`."""

from __future__ import annotations

import shlex
import sys
import traceback
from typing import Any

from . import _typed


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%kernscope` to an IPython shell. `import kernscope` does that too."""

    def kernscope(line: str, cell: str) -> object:
        """Profiles the cell, and shows its page.

        The line may name a variable for the profile, and then options of `kernscope report`, as
        in `%%kernscope p --skip helpers.py`.
        """
        return _profile_cell(shell, line, cell)

    if shell not in _typed.shells:
        _typed.shells.append(shell)
    shell.register_magic_function(kernscope, "cell")


def add_to_every_shell() -> None:
    """The running one, or under `kernscope run` the one that is yet to be made."""
    shells = sys.modules["IPython.core.interactiveshell"].InteractiveShell
    if shells.initialized():
        return load_ipython_extension(shells.instance())
    make_magics = shells.init_magics

    def init_magics(shell: Any) -> None:
        make_magics(shell)
        load_ipython_extension(shell)

    shells.init_magics = init_magics


def _profile_cell(shell: Any, line: str, cell: str) -> object:
    from ._recording import profile

    # The first line stays, so that the others have the numbers that the notebook shows.
    source = f"# %%kernscope {line}".rstrip() + "\n" + cell
    python = shell.transform_cell(source)
    file = shell.compile.cache(python, _number_of_cell(shell), raw_code=source)
    code = shell.compile(
        shell.transform_ast(shell.compile.ast_parse(python, file)), file, "exec"
    )
    words = shlex.split(line)
    variable = words.pop(0) if words and words[0].isidentifier() else None
    block = profile(**_options(words))
    # The profile's own site is then the cell's first line.
    around = compile("with block as taken: exec(code, *scopes)", file, "exec")
    names = {
        "block": block,
        "code": code,
        "scopes": (shell.user_global_ns, shell.user_ns),
    }
    try:
        exec(around, names)  # noqa: S102
    finally:
        # A cell that was interrupted has a profile too.
        if variable and "taken" in names:
            shell.user_ns[variable] = names["taken"]
    return names["taken"]


def _number_of_cell(shell: Any) -> int:
    """Versions of IPython differ in when they count, but not in what they call the running cell."""
    files = (
        frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())
    )
    numbers = shell.compile._filename_map
    return int(
        next((numbers[it] for it in files if it in numbers), shell.execution_count)
    )


def _options(words: list[str]) -> dict[str, object]:
    """`--skip a --skip b --full-names` as keywords."""
    values: dict[str, list[str]] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            values.setdefault(name, []).extend([value] if has_value else [])
        elif name is None:
            raise ValueError(
                f"`%%kernscope` takes options such as `--view lines`, not `{word}`"
            )
        else:
            values[name].append(word)
    return {name.replace("-", "_"): given or True for name, given in values.items()}
