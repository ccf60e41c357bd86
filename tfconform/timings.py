"""The benchmark tables: each workload's figures, devices side by side, and ours against peers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from rich.filesize import decimal

from tfconform.exits import counted
from tfconform.placement import HOST
from tfconform.sheets import Sheet
from tfconform.verdict import figure

Benchmark: TypeAlias = dict[str, Any]  # an entry of a pytest-benchmark result file
Workload: TypeAlias = tuple[str, str]  # a group and a mode

_WINNING_RATIO = 1.25  # clear of a shared machine's noise
_NOTABLE_GROWTH_BYTES = 40e6  # a repeat; below this it is the allocator settling


def sections(benchmarks: Sequence[Benchmark]) -> Iterator[Sheet]:
    ours: dict[Workload, dict[str, Benchmark]] = defaultdict(dict)
    for benchmark in filter(_is_ours, benchmarks):
        info = benchmark["extra_info"]
        workload = benchmark["group"] or benchmark["name"], info.get("mode") or ""
        ours[workload][info.get("device", HOST)] = benchmark
    # Work shared among several devices names only their type.
    devices = list(dict.fromkeys(d for row in ours.values() for d in row if ":" in d))
    # With several cards, the first stands for the rest. The result file has them all.
    shown = next((device for device in devices if device != HOST), HOST)
    if ours:
        yield _figures(ours, shown)
    yield from _side_by_side(ours, devices)
    if not all(map(_is_ours, benchmarks)):
        yield _against_peers(benchmarks)
    if notes := list(_notes(benchmarks)):
        yield Sheet(notes=notes, tone="doubt")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, scale in (("us", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def _is_ours(benchmark: Benchmark) -> bool:
    return bool(benchmark["extra_info"].get("implementation", "reference") == "reference")


def _median(benchmark: Benchmark) -> float:
    return float(benchmark["stats"]["median"])


def _figures(ours: dict[Workload, dict[str, Benchmark]], device: str) -> Sheet:
    rows = []
    for (group, mode), by_device in ours.items():
        benchmark = by_device.get(device) or next(iter(by_device.values()))
        info = benchmark["extra_info"]
        to_target = _median(benchmark) if info.get("timed") == "to_target" else None
        result = f"{info['rate']:.3g} {info['rate_unit']}" if "rate" in info else ""
        if "quantity" in info:
            result = " < ".join(
                figure(info["quantity"], info[key]) for key in ("quality", "target")
            )
        rows.append(
            [
                group,
                mode,
                duration(info.get("first_call_seconds")),
                duration(info.get("steady_seconds", _median(benchmark))),
                duration(to_target),
                result,
                decimal(info["peak_bytes"], precision=1) if info.get("peak_bytes") else "",
            ]
        )
    return Sheet([f"On {device}", "Mode", "First", "Steady", "To target", "Result", "Peak"], rows)


def _side_by_side(
    ours: dict[Workload, dict[str, Benchmark]], devices: Sequence[str]
) -> Iterator[Sheet]:
    if len(devices) < 2:
        return
    base, *others = devices
    rows = []
    speed_ups: dict[tuple[str, str, str], dict[int, float]] = defaultdict(dict)
    for (group, mode), by_device in ours.items():
        cells = {device: duration(_median(b)) for device, b in by_device.items()}
        for device in (device for device in others if {base, device} <= set(by_device)):
            speed_up = _median(by_device[base]) / _median(by_device[device])
            cells[device] += f" ({speed_up:.3g}x)"
            if size := by_device[device]["extra_info"].get("size"):
                speed_ups[device, group.partition("/")[0], mode][size] = speed_up
        if set(cells) & set(devices):
            rows.append([group, mode, *(cells.get(device, "") for device in devices)])
    yield Sheet([f"Speed-up over {base}", "Mode", *devices], rows)
    crossovers: dict[Workload, dict[str, str]] = defaultdict(dict)
    for (device, kernel, mode), by_size in speed_ups.items():
        crossovers[kernel, mode][device] = _crossover(by_size)
    if crossovers:
        rows = [[*kernel, *(at.get(d, "") for d in others)] for kernel, at in crossovers.items()]
        yield Sheet([f"Beats {base}", "Mode", *others], rows)


def _crossover(speed_ups: dict[int, float]) -> str:
    lost = max((size for size, ratio in speed_ups.items() if ratio < _WINNING_RATIO), default=0)
    won = [size for size in speed_ups if size > lost]
    return f"from size {min(won)}" if won else f"not up to {lost}"


def ratio(ours: Benchmark, everything: Sequence[Benchmark]) -> float | None:
    """The fastest peer's median time over ours, on the same job and device."""
    peers = [
        _median(other)
        for other in everything
        if other["group"] == ours["group"]
        and not _is_ours(other)
        and other["extra_info"].get("device") == ours["extra_info"].get("device")
    ]
    return min(peers) / _median(ours) if peers else None


def _against_peers(benchmarks: Sequence[Benchmark]) -> Sheet:
    rows = []
    for group in dict.fromkeys(b["group"] for b in benchmarks if not _is_ours(b)):
        members = [benchmark for benchmark in benchmarks if benchmark["group"] == group]
        for benchmark in sorted(members, key=lambda b: (not _is_ours(b), _median(b))):
            info, speed = benchmark["extra_info"], ""
            if _is_ours(benchmark) and (times := ratio(benchmark, members)):
                wanted = info.get("ratio_wanted")
                speed = f"{times:.2f}x" + (
                    f", short of {wanted:g}" if times < (wanted or 0) else ""
                )
            rows.append(
                [
                    group if _is_ours(benchmark) else "",
                    info["implementation"],
                    " ".join(filter(None, [info["device"], info["mode"]])),
                    duration(_median(benchmark)),
                    figure(info["quantity"], info["quality"]),
                    speed,
                ]
            )
    return Sheet(["Job", "By", "On", "Median", "Result", "Against best"], rows)


def _notes(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    for benchmark in filter(_is_ours, benchmarks):
        info = benchmark["extra_info"]
        name = f"{benchmark['group']} on {info.get('device')}"
        if info.get("retraces"):
            yield f"{name} was traced again {info['retraces']} times in its steady calls"
        if info.get("growth_bytes", 0) > _NOTABLE_GROWTH_BYTES:
            yield f"{name} holds {decimal(info['growth_bytes'])} more after each repeat"
    disturbed = Counter(benchmark["extra_info"].get("inconclusive") for benchmark in benchmarks)
    del disturbed[None]
    for reason, count in disturbed.items():
        yield f"{counted(count, 'inconclusive timing')}: {reason}"
