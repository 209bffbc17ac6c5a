"""Profiles and comparisons as values. Each is a file or two, which the command reads when asked."""

from __future__ import annotations

import html
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._command import CommandError, check_options, flags, output_of
from ._tables import USUAL_COLUMNS, Row, Table, lists_in, table_of

#: The options that choose how a result is written, and not what is in it.
_LAYOUT_OPTIONS = ("view", "json", "html", "markdown")


class _Result:
    _verb: str

    def __init__(self, options: Mapping[str, object]) -> None:
        check_options(self._verb, options)
        self._options = dict(options)
        self._kept: Row | None = None

    def _inputs(self) -> list[str]:
        raise NotImplementedError

    def _output(self, **options: object) -> str:
        kept = {
            name: it
            for name, it in self._options.items()
            if name not in _LAYOUT_OPTIONS
        }
        return output_of(self._verb, *self._inputs(), *flags(kept | options))

    def to_dict(self, **options: object) -> dict[str, Any]:
        """The command's JSON. The options are the command's, such as `exclude="halo*"`."""
        check_options(self._verb, options)
        document: Row = json.loads(self._output(**options | {"json": True}))
        return document

    def _document(self) -> Row:
        self._kept = self._kept or self.to_dict()
        return self._kept

    @property
    def warnings(self) -> list[str]:
        """What is missing or in doubt."""
        return list(self._document().get("warnings", ()))

    def table(self, name: str, **options: object) -> Table:
        """One of the lists in the command's JSON, such as `lines`, `kernels` or `tree`."""
        if name == "trace":
            options["view"] = "trace"
        lists = lists_in(self.to_dict(**options) if options else self._document())
        if name not in lists:
            raise KeyError(f"there is no table `{name}`; there are {', '.join(lists)}")
        return table_of(lists[name]) or Table(
            {column: [] for column in self._columns_of(name)}
        )

    def _columns_of(self, name: str) -> Iterable[str]:
        """Those of a table that has no rows to tell them."""
        return USUAL_COLUMNS

    def __getattr__(self, name: str) -> Table:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self.table(name)
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(lists_in(self._kept) if self._kept else ())]

    def report(self, **options: object) -> str:
        """What the command prints, as with `view="lines"`."""
        check_options(self._verb, options)
        return self._output(**self._options | options).rstrip("\n")

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "page.html")
            self._output(html=page)
            quoted = html.escape(page.read_text(encoding="utf-8"))
        # The frame keeps the page's styles and keys apart from the notebook's.
        return (
            '<iframe title="kernscope" sandbox="allow-scripts" '
            f'style="width:100%;height:36em;border:0" srcdoc="{quoted}"></iframe>'
        )


class Profile(_Result):
    """What `profile()` and `load()` give. It shows as a report, and in a notebook as a page.

    `p.lines`, `p.kernels`, `p.tree` and so on are its tables.
    """

    _verb = "report"
    #: Empty until the `with` block has ended.
    _paths: tuple[str, ...] = ()

    def _inputs(self) -> list[str]:
        if not self._paths:
            raise RuntimeError("the profile is ready only after its `with` block")
        return list(self._paths)

    def __repr__(self) -> str:
        return self.report() if self._paths else "<kernscope.Profile, not yet taken>"

    def _columns_of(self, name: str) -> Iterable[str]:
        view = f"--view={name.replace('_', '-')}"
        try:
            table = output_of("export", *self._inputs(), "--format=csv", view, "-o-")
        except CommandError:
            return USUAL_COLUMNS
        return table.lstrip("\ufeff").splitlines()[0].split(",")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.ksp` file. A profile that is there is kept beside it; no other file is touched."""
        output_of(
            "export",
            *self._inputs(),
            "--format=ksp",
            f"--output={_paths_of(path)[0]}",
        )


class Comparison(_Result):
    """What `compare()` gives. It shows itself and has tables, as a `Profile` does."""

    _verb = "compare"
    _sides: tuple[list[str], list[str]]

    def _inputs(self) -> list[str]:
        return ["--before", *self._sides[0], "--after", *self._sides[1]]


Run = Profile | str | os.PathLike[str]


def _paths_of(runs: Run | Iterable[Run]) -> list[str]:
    if isinstance(runs, Profile):
        return runs._inputs()
    if isinstance(runs, (str, os.PathLike)):
        return [os.path.abspath(os.path.expanduser(runs))]
    if isinstance(runs, bytes):
        return _paths_of(os.fsdecode(runs))
    return [path for run in runs for path in _paths_of(run)]


def load(path: Run | Iterable[Run], **options: object) -> Profile:
    """Opens anything that `kernscope report` reads. The options are `report`'s."""
    profile = Profile(options)
    profile._paths = tuple(_paths_of(path))
    if not profile._paths:
        raise ValueError("there is no file to load")
    profile._document()
    return profile


def compare(
    before: Run | Iterable[Run], after: Run | Iterable[Run], **options: object
) -> Comparison:
    """What got slower or faster. The options are those of `kernscope compare`.

    A side is a profile or a path, or a list of them. It takes several runs of each side to tell a
    change from noise.
    """
    comparison = Comparison(options)
    comparison._sides = (_paths_of(before), _paths_of(after))
    comparison._document()
    return comparison
