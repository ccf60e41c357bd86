"""The benchmark table: each job's times, and our speed against the fastest peer."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

from rich.console import RenderableType
from rich.text import Text

from tfconform.verdict import figure, plain_table

Benchmark: TypeAlias = dict[str, Any]  # an entry of a pytest-benchmark result file


def ratio(ours: Benchmark, everything: Sequence[Benchmark]) -> float | None:
    """The fastest peer's median time over ours, on the same job and device."""
    peers = [
        other["stats"]["median"]
        for other in everything
        if other["group"] == ours["group"]
        and other["extra_info"].get("implementation") != "reference"
        and other["extra_info"].get("device") == ours["extra_info"].get("device")
    ]
    return float(min(peers) / ours["stats"]["median"]) if peers else None


def table(benchmarks: Sequence[Benchmark]) -> Iterator[RenderableType]:
    rows = []
    for group, members in groupby(sorted(benchmarks, key=_order), key=lambda b: _order(b)[0]):
        entries = list(members)
        info, ratios = entries[0]["extra_info"], [_speed(entry, entries) for entry in entries]
        limit = f"under {figure(info['quantity'], info['target'])}" if "target" in info else ""
        wanted = f"wanted {info['ratio_wanted']:g}x" if info.get("ratio_wanted") else ""
        heading = [group, "", "", limit, wanted * any(ratios)]
        rows.append([Text(cell, "bold") for cell in heading])
        rows += [[*_cells(entry), speed] for entry, speed in zip(entries, ratios, strict=True)]
    headers = ["Job", "On", "Median", "Error"]
    headers += ["Against best peer"] * any(row[-1] for row in rows)
    timings = plain_table(*headers)
    for row in rows:
        timings.add_row(*row[: len(headers)])
    if rows:
        yield timings


def _order(benchmark: Benchmark) -> tuple[str, bool, float]:
    by_peer = benchmark["extra_info"].get("implementation") != "reference"
    return benchmark["group"] or benchmark["name"], by_peer, benchmark["stats"]["median"]


def _cells(benchmark: Benchmark) -> Iterator[Text]:
    info = benchmark["extra_info"]
    yield Text(f"  {info.get('implementation', benchmark['name'])}")
    yield Text(" ".join(filter(None, [info.get("device"), info.get("mode")])))
    yield Text(f"{benchmark['stats']['median']:.3g} s")
    yield Text(figure(info["quantity"], info["quality"]) if "quantity" in info else "")


def _speed(benchmark: Benchmark, group: Sequence[Benchmark]) -> Text:
    info = benchmark["extra_info"]
    if info.get("implementation") != "reference" or not (times := ratio(benchmark, group)):
        return Text()
    if times < (info.get("ratio_wanted") or 0):
        return Text(f"{times:.2f}x, short", "yellow")
    return Text(f"{times:.2f}x", "green")
