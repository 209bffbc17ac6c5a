"""The lists in the command's JSON, as columns."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

#: The columns of an empty table that `export` does not have.
USUAL_COLUMNS = ("name", "file", "line", "function", "calls", "total_ns")


class Table(dict[str, list[Any]]):
    """A list of values for each column. Times are nanoseconds, and what is not known is `None`."""

    def rows(self) -> list[Row]:
        """A dictionary for each row."""
        return [dict(zip(self, values)) for values in zip(*self.values())]

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Whole numbers stay whole where some are missing."""
        pandas = importlib.import_module("pandas")

        def column(values: list[Any]) -> Any:
            has_gaps = {type(value) for value in values} == {int, type(None)}
            return pandas.array(values, dtype="Int64") if has_gaps else values

        return pandas.DataFrame({name: column(values) for name, values in self.items()})

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        polars = importlib.import_module("polars")
        if not any(self.values()):
            return polars.DataFrame(self)
        # A nested value's type may show only in a late row.
        return polars.from_dicts(self.rows(), infer_schema_length=None)


def lists_in(document: Row) -> dict[str, list[Row]]:
    """The rows of each table, by its name."""
    found = {
        key: value
        for key, value in document.items()
        if isinstance(value, list)
        and key not in ("warnings", "command", "work")
        and all(isinstance(row, dict) for row in value)
    }
    # These are null where the profile cannot say.
    if "balance" in document:
        found["ranks"] = (document["balance"] or {}).get("ranks", [])
        found.setdefault("breakdown", [])
    return found


def table_of(rows: list[Row]) -> Table:
    if rows and "children" in rows[0]:
        rows = list(_flattened(rows))
    names = dict.fromkeys(name for row in rows for name in row)
    return Table({name: [row.get(name) for row in rows] for name in names})


def _flattened(roots: list[Row]) -> Iterator[Row]:
    """The rows of a tree, parents first, linked by `id` and `parent_id`."""
    pending: list[tuple[Row, int | None]] = [(root, None) for root in reversed(roots)]
    count = 0
    while pending:
        row, parent = pending.pop()
        own = {name: value for name, value in row.items() if name != "children"}
        yield own | {"id": count, "parent_id": parent}
        pending += [(child, count) for child in reversed(row["children"])]
        count += 1
