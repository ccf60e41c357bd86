"""A benchmark's ratio between two installs, its verdict, and how a list of them reads."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from tfconform.changes import Change
from tfconform.exits import Exit, counted
from tfconform.outcome import Outcome
from tfconform.sheets import Sheet

# For a whole comparison, 1% in all. Each is shared among the benchmarks.
FALSE_ALARM_RATES = {"time": 0.005, "first call": 0.0025, "memory": 0.0025}
# Beside the time: each is gated from this growth, and only above this size.
EXTRAS = {"first call": ("first_call_seconds", 0.25, 0.05), "memory": ("peak_bytes", 0.25, 64e6)}
WARMS_ITSELF_SECONDS = 1  # beyond this, what happens once a process is lost in a cold fit's total
_NORMAL_OVER_MEDIAN_DEVIATION = 1.4826
_UNBOUNDED = 9
_SHOWN = 12


class Ratio(NamedTuple):
    """New over base, as logarithms."""

    name: str
    metric: str  # "time", or one of EXTRAS
    centre: float
    reach: float  # half the interval's width
    verdict: str  # "slower", "faster", "unchanged" or "inconclusive"

    @property
    def interval(self) -> list[float]:
        return [math.exp(self.centre + side * min(self.reach, _UNBOUNDED)) for side in (-1, 1)]

    def __str__(self) -> str:
        if self == untimed(self.name):
            return "not timed"
        return "{:.2f}x ({:.2f} to {:.2f})".format(math.exp(self.centre), *self.interval)


def untimed(name: str) -> Ratio:
    return Ratio(name, "time", 0, _UNBOUNDED, "inconclusive")


def allowance(metric: str, threshold: float) -> float:
    return max(threshold, EXTRAS[metric][1]) if metric in EXTRAS else threshold


def spread(values: Sequence[float]) -> float:
    """A standard deviation that outliers do not move."""
    centre = median(values)
    return _NORMAL_OVER_MEDIAN_DEVIATION * median(abs(value - centre) for value in values)


def name_of(benchmark: dict[str, Any]) -> str:
    """It names the job, and not the test function, so that our own tidying breaks no history."""
    info = benchmark["extra_info"]
    peer = info.get("implementation") if info.get("implementation") != "reference" else None
    parts = benchmark["group"] or benchmark["name"], peer, info.get("mode"), info.get("device")
    return " ".join(map(str, filter(None, parts)))


def every(ratios: Sequence[Ratio]) -> Sheet:
    rows = [[r.name, r.metric, str(r), r.verdict] for r in sorted(ratios)]
    return Sheet(["Every benchmark", "In", "New over base", "Verdict"], rows)


def outcome(ratios: Sequence[Ratio], lost: dict[str, str], notes: Sequence[str]) -> Outcome:
    """`lost` gives, for each benchmark that has no new time, the reason."""
    times = [ratio for ratio in ratios if ratio.metric == "time"]
    counts = Counter(ratio.verdict for ratio in times)
    sheets = []
    for verdict, tone in [("faster", "good"), ("inconclusive", "doubt"), ("slower", "bad")]:
        chosen = [r for r in (times if verdict == "faster" else ratios) if r.verdict == verdict]
        chosen.sort(key=lambda ratio: (ratio.metric != "time", -abs(ratio.centre)))
        rows = [[ratio.name, ratio.metric, str(ratio)] for ratio in chosen[:_SHOWN]]
        more = [f"and {len(chosen) - _SHOWN} more, in --html and --json"] * (len(chosen) > _SHOWN)
        sheets.append(Sheet([verdict.capitalize(), "In", "New over base"], rows, more, tone))
    tally = ", ".join(f"{counts[v]} {v}" for v in ("slower", "faster", "unchanged", "inconclusive"))
    changes = [
        Change("slower", f"{ratio.name} {ratio.metric}", str(ratio), subjects=[ratio.name])
        for ratio in ratios
        if ratio.verdict == "slower"
    ]
    for reason in dict.fromkeys(lost.values()):
        changes.append(
            Change("removed", reason, "", subjects=[n for n in lost if lost[n] == reason])
        )
    status = Exit.INCONCLUSIVE if any(r.verdict == "inconclusive" for r in ratios) else Exit.OK
    summary = Sheet(notes=[f"Times: {tally}", *notes])
    return Outcome(
        changes, [*sheets, summary], [counted(len(times), "benchmark")], status, list(ratios)
    )
