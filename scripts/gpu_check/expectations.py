"""Compares a report with what a program's comments expect of it.

A comment such as `@kernel calls=20 grid=64` is about the rows of the report at its line. The sorts
are `@kernel`, `@copy`, `@call`, `@region`, `@memory` and `@refused`. A value is a number, or the key
of one in the JSON that the program printed last; with a final `+` it is the least that will do.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .scenarios import NO_TIME, Scenario

MARK = re.compile(r"(?:#|//) @(kernel|copy|call|region|memory|refused) (.*)$")
LISTS = {
    "kernel": "kernels",
    "copy": "copies",
    "call": "api_calls",
    "memory": "allocations",
}
# Events also span the gaps between kernels, so the two never agree exactly.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Check:
    holds: bool
    # What was expected, and what was found.
    text: str


def check_all(scenario: Scenario, report: Any, printed: Any) -> list[Check]:
    checks = []
    for line, text in enumerate(scenario.source.read_text().splitlines(), 1):
        mark = MARK.search(text)
        if mark:
            wanted = dict(pair.split("=") for pair in mark[2].split())
            rows = rows_of(report, mark[1], scenario.source, line, wanted)
            place = f"{scenario.program}:{line} {mark[1]}"
            for key, value in wanted.items():
                found = measure(key, rows, report)
                checks.append(compare(f"{place} {key}", value, found, printed))
            is_exact = not any(row.get("approximate") for row in rows)
            checks.append(Check(is_exact, f"{place}: expected an exact line"))
    # A framework may launch what it likes on threads of its own.
    if not scenario.packages:
        strays = [
            row["name"] for row in report["kernels"] if not is_in(row, scenario.source)
        ]
        checks.append(
            Check(not strays, f"kernels without a line of the program: {strays}")
        )
    return checks + check_warnings(scenario.warnings, report["warnings"])


def check_warnings(expected: tuple[str, ...], warnings: list[str]) -> list[Check]:
    others = [text for text in warnings if not any(part in text for part in expected)]
    return [Check(not others, f"unexpected warnings: {others}")] + [
        Check(
            any(part in text for text in warnings), f"expected a warning with `{part}`"
        )
        for part in expected
    ]


def is_in(row: Any, source: Path) -> bool:
    return row["file"] is not None and Path(row["file"]).resolve() == source


def rows_of(
    report: Any, sort: str, source: Path, line: int, wanted: dict[str, str]
) -> list[Any]:
    if sort == "region":
        return [
            node for node in nodes(report["tree"]) if node["name"] == wanted["name"]
        ]
    if sort == "refused":
        request = (report["out_of_memory"] or {}).get("request")
        rows = [request] if request else []
    else:
        rows = report[LISTS[sort]]
    rows = [row for row in rows if is_in(row, source) and row["line"] == line]
    # A line's first call into CUDA may come with others, which set it up.
    return [row for row in rows if sort != "call" or row["name"] == wanted["name"]]


def nodes(level: list[Any]) -> Iterator[Any]:
    for node in level:
        yield node
        yield from nodes(node["children"])


def measure(key: str, rows: list[Any], report: Any) -> float | list[object]:
    """A figure for all the rows together, or each row's value."""
    if key in ("calls", "count", "repeats") or key.endswith("bytes"):
        return int(sum(row[key] or 0 for row in rows))
    if key in ("name", "via"):
        return [row.get(key) for row in rows]
    if key == "pools":
        return sum(row["pool"] is not None for row in rows)
    if key in ("grid", "block"):
        return [shape[key][0] for row in rows for shape in row["shapes"]]
    if key == "ms":
        ns = [
            row["device_ns"] if "children" in row else row["total_ns"] for row in rows
        ]
        return float(sum(it or 0 for it in ns) / 1e6)
    if key == "streams":
        sites = [(row["file"], row["line"]) for row in rows]
        launches = [it for it in report["trace"] if (it["file"], it["line"]) in sites]
        return len({it["queue"] for it in launches if it["queue"] is not None})
    if key == "accounted":
        counts = re.findall(rf"{NO_TIME} (\d+)", " ".join(report["warnings"]))
        return int(sum(row["calls"] for row in rows) + sum(map(int, counts)))
    raise ValueError(f"`{key}` is nothing that can be expected")


def compare(what: str, value: str, found: float | list[object], printed: Any) -> Check:
    if isinstance(found, list):
        holds = bool(found) and all(str(it) == value for it in found)
        return Check(holds, f"{what}: expected {value}, found {found}")
    name = value.rstrip("+")
    wanted = int(name) if name.isdigit() else printed[name]
    if value.endswith("+"):
        return Check(
            found >= wanted, f"{what}: expected at least {wanted}, found {found}"
        )
    slack = TOLERANCE * wanted if isinstance(found, float) else 0
    return Check(
        abs(found - wanted) <= slack, f"{what}: expected {wanted}, found {found}"
    )
