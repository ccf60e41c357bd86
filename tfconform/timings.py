"""The benchmark table: each job's times, and our speed against the fastest peer."""

from collections.abc import Iterator, Sequence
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
    rows = [_row(benchmark, benchmarks) for benchmark in sorted(benchmarks, key=_order)]
    headers = ["Job", "By", "On", "Median", "Error (limit)"]
    headers += ["Ratio (wanted)"] * any(row[-1] for row in rows)
    timings = plain_table(*headers)
    for row in rows:
        timings.add_row(*row[: len(headers)])
    if rows:
        yield timings


def _order(benchmark: Benchmark) -> tuple[str, bool, float]:
    by_peer = benchmark["extra_info"].get("implementation") != "reference"
    return str(benchmark["group"]), by_peer, benchmark["stats"]["median"]


def _row(benchmark: Benchmark, everything: Sequence[Benchmark]) -> list[Text]:
    info, quality, speed = benchmark["extra_info"], "", Text()
    if "quality" in info:
        measured, limit = (figure(info["quantity"], info[key]) for key in ("quality", "target"))
        quality = f"{measured} ({limit})"
    if info.get("implementation") == "reference" and (times := ratio(benchmark, everything)):
        wanted = info.get("ratio_wanted")
        speed = Text(f"{times:.2f}x")
        if wanted:
            short = times < wanted
            speed = Text(f"{speed} ({wanted:g}){' short' * short}", "yellow" if short else "green")
    cells = [
        benchmark["group"] or benchmark["name"],
        info.get("implementation", ""),
        " ".join(filter(None, [info.get("device"), info.get("mode")])),
        f"{benchmark['stats']['median']:.3f} s",
        quality,
    ]
    return [*map(Text, cells), speed]
