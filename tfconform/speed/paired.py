"""Judge ratios that were measured live, one from each fresh pair of processes.

Rounds within a process share its memory layout and its luck, so the process is the sample.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean, median
from typing import NamedTuple

from scipy import stats

from tfconform.speed.ratios import EXTRAS, FALSE_ALARM_RATE, Ratio

FEWEST_PAIRS = 3  # to call a change
_BORROWED_PAIRS = 6  # how much the other benchmarks' noise counts, beside a benchmark's own
_LEAST_SPREADS = {"time": 0.015, "first call": 0.06, "memory": 0.04}  # between pairs
_MISS_RATE = 0.025


class Reading(NamedTuple):
    """One benchmark in one pair of processes."""

    name: str
    logs: dict[str, float]  # of new over base, by metric
    error: float  # of the time's, by the scatter of its rounds
    seconds: float  # that it cost


@cache
def _critical(tail: float, freedom: int) -> float:
    return float(stats.t.isf(tail, freedom))


def _squares(logs: Sequence[float]) -> float:
    centre = fmean(logs)
    return sum((x - centre) ** 2 for x in logs)


def judge(readings: Mapping[str, Sequence[Reading]], threshold: float) -> list[Ratio]:
    """Slower: the interval excludes 1, and the ratio is past the threshold.

    Unchanged: the ratio is under the threshold, and twice the threshold is ruled out. The
    interval is Student's, corrected by Bonferroni. A few pairs say little of their own spread,
    so it is drawn toward that of the other benchmarks (Smyth's moderated t).
    """
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, some in readings.items():
        for metric, log in (item for reading in some for item in reading.logs.items()):
            samples[metric][name].append(log)
    ratios = []
    for metric, by_name in samples.items():
        variances = [_squares(x) / (len(x) - 1) for x in by_name.values() if len(x) > 1]
        typical = max(median(variances or [0]), _LEAST_SPREADS[metric] ** 2)
        allowed = max(threshold, EXTRAS[metric][1]) if metric in EXTRAS else threshold
        for name, logs in by_name.items():
            expected = typical + fmean(reading.error**2 for reading in readings[name])
            centre, freedom = fmean(logs), _BORROWED_PAIRS + len(logs) - 1
            error = math.sqrt((_BORROWED_PAIRS * expected + _squares(logs)) / freedom / len(logs))
            reach = error * _critical(FALSE_ALARM_RATE / len(readings), freedom)
            at_worst = centre + error * _critical(_MISS_RATE, freedom)
            verdict = "inconclusive"
            if len(logs) >= FEWEST_PAIRS and abs(centre) > max(reach, math.log1p(allowed)):
                verdict = "slower" if centre > 0 else "faster"
            elif centre < math.log1p(allowed) and at_worst < math.log1p(2 * allowed):
                verdict = "unchanged"
            ratios.append(Ratio(name, metric, centre, reach, verdict))
    return ratios
