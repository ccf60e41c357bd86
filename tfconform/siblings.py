"""Name the card that disagrees with the others of its model, or is slower than they are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from tfconform.exits import counted
from tfconform.results import Check

_SLOWER_OVERALL, _WORKLOADS_NEEDED = 1.2, 5
_SLOWER_IN_ONE = 2  # such as copies over a narrow PCIe link
_SHORTEST_SECONDS = 0.001  # below this, the host's own jitter decides


def _model(environment: dict[str, Any], device: str) -> str:
    kind, _, index = device.partition(":")
    names = {str(place): str(gpu["name"]) for place, gpu in enumerate(environment["gpus"])}
    return names.get(index, kind) if kind == "GPU" else kind


def disagreements(checks: Sequence[Check], environment: dict[str, Any]) -> Iterator[str]:
    families: dict[tuple[str, str], list[Check]] = defaultdict(list)
    for check in checks:
        if check.device:
            family = check.id.replace(check.device, ""), _model(environment, check.device)
            families[family].append(check)
    wrong: dict[str, list[str]] = defaultdict(list)
    for members in families.values():
        if any(check.outcome == "passed" for check in members):
            for check in (check for check in members if check.outcome == "failed"):
                wrong[str(check.device)].append(check.id.rpartition("::")[2])
    for device, ids in sorted(wrong.items()):
        some = counted(len(ids), "check")
        yield f"{device} fails {some} that its siblings pass, such as {ids[0]}"


def laggards(benchmarks: Sequence[dict[str, Any]], environment: dict[str, Any]) -> Iterator[str]:
    families: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for benchmark in benchmarks:
        info = benchmark["extra_info"]
        if ":" in (device := info.get("device", "")) and not info.get("inconclusive"):
            family = benchmark["fullname"].replace(device, ""), _model(environment, device)
            families[family][device] = benchmark
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for (name, _), members in families.items():
        for device, benchmark in members.items():
            others = [b["stats"]["median"] for d, b in members.items() if d != device]
            if others and median(others) >= _SHORTEST_SECONDS:
                # Its best round against their typical one, so that a hiccup names nobody.
                ratios[device][name] = benchmark["stats"]["min"] / median(others)
    for device, by_name in sorted(ratios.items()):
        overall, worst = median(by_name.values()), max(by_name, key=by_name.__getitem__)
        if overall > _SLOWER_OVERALL and len(by_name) >= _WORKLOADS_NEEDED:
            yield f"{device} is slower than its siblings: {overall:.1f}x the time in most workloads"
        elif by_name[worst] > _SLOWER_IN_ONE:
            name = worst.rpartition("::")[2].replace("-]", "]")
            yield f"{device} is slower than its siblings: {by_name[worst]:.1f}x the time in {name}"
