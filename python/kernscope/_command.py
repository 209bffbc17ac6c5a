"""Finds and runs the `kernscope` command."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path


class CommandError(RuntimeError):
    """The command is missing, or it met trouble. The message says which."""


def _executable() -> str:
    # A notebook's kernel is seldom started with its environment on PATH.
    name = os.environ.get("KERNSCOPE") or _installed() or "kernscope"
    if path := shutil.which(name):
        return path
    raise CommandError(
        f"`{name}` was not found. Put the kernscope command on PATH, or set KERNSCOPE to its path."
    )


@functools.cache
def _installed() -> str | None:
    """The command that came in the same wheel."""
    packages = Path(__file__).parent.parent
    # Those of `pip install --target`, and of an environment or a user's own packages.
    prefixes = [packages, *packages.parents[2:3], Path(sys.prefix)]
    commands = (prefix / "bin" / "kernscope" for prefix in prefixes)
    return next((str(command) for command in commands if command.is_file()), None)


def output_of(*arguments: str | os.PathLike[str]) -> str:
    """What the command prints. Its warnings are dropped, since the report has them too."""
    variables = dict(
        os.environ, COLUMNS=str(shutil.get_terminal_size((120, 0)).columns)
    )
    # Jupyter asks every program for colours.
    variables.pop("CLICOLOR_FORCE", None)
    variables["NO_COLOR"] = "1"
    # Under `kernscope run`, this is no part of the program.
    variables.pop("LD_PRELOAD", None)
    variables.pop("KERNSCOPE_RECORDING", None)
    ran = subprocess.run(
        [_executable(), *arguments],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    # 1 is a comparison that failed its gate.
    if ran.returncode not in (0, 1):
        message = ran.stderr.decode(errors="replace").strip()
        raise CommandError(message or f"kernscope ended with status {ran.returncode}")
    return (
        os.fsdecode(ran.stdout)
        if arguments[0] == "lib"
        else ran.stdout.decode(errors="replace")
    )


def flags(options: Mapping[str, object]) -> list[str]:
    """The command-line form of keywords: `full_names=True` is `--full-names`."""
    words = []
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, (list, tuple)):
            words += [f"{flag}={item}" for item in value]
        elif value is not False and value is not None:
            words.append(f"{flag}={value}")
    return words


def check_options(verb: str, names: Iterable[str]) -> None:
    """Fails unless the verb has each of these options. It would never see one that is `False`."""
    for name in names:
        if name.rstrip("_") not in _options_of(verb):
            known = ", ".join(_options_of(verb))
            raise TypeError(
                f"there is no option `{name}`; `kernscope {verb}` has {known}"
            )


@functools.cache
def _options_of(verb: str) -> list[str]:
    found = re.findall(r"^ +(?:-\w, )?--([\w-]+)", output_of(verb, "-h"), re.MULTILINE)
    return [name.replace("-", "_") for name in found if name != "help"]
