"""Judge ratios that were measured live, one from each fresh pair of processes.

Rounds within a process share its memory layout and its luck, so the process is the sample.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from statistics import fmean, median
from typing import NamedTuple

from scipy import stats

from tfconform.speed.ratios import FALSE_ALARM_RATES, Ratio, allowance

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


class _Sample(NamedTuple):
    log: float
    variance: float  # within its own pair


def _between_pairs(metric: str, benchmarks: Iterable[Sequence[_Sample]]) -> float:
    """The variance that the scatter of a pair's own rounds does not explain."""
    excesses = []
    for samples in (samples for samples in benchmarks if len(samples) > 1):
        logs, variances = zip(*samples, strict=True)
        centre = fmean(logs)
        excesses.append(sum((x - centre) ** 2 for x in logs) / (len(logs) - 1) - fmean(variances))
    return max(median(excesses or [0]), _LEAST_SPREADS[metric] ** 2)


def _estimate(samples: Sequence[_Sample], between: float) -> tuple[float, float, int]:
    """The mean, in which a noisy pair counts for less, its error and the degrees of freedom."""
    weighted = [(1 / (between + variance), log) for log, variance in samples]
    total = sum(weight for weight, _ in weighted)
    centre = sum(weight * log for weight, log in weighted) / total
    scatter = sum(weight * (log - centre) ** 2 for weight, log in weighted)
    freedom = _BORROWED_PAIRS + len(samples) - 1
    return centre, math.sqrt((_BORROWED_PAIRS + scatter) / freedom / total), freedom


def judge(readings: Mapping[str, Sequence[Reading]], threshold: float) -> list[Ratio]:
    """Slower: the interval excludes 1, and the ratio is past the threshold.

    Unchanged: the ratio is under the threshold, and twice the threshold is ruled out. The
    interval is Student's, corrected by Bonferroni. A few pairs say little of their own spread,
    so it is drawn toward that of the other benchmarks (Smyth's moderated t).
    """
    by_metric: dict[str, dict[str, list[_Sample]]] = defaultdict(lambda: defaultdict(list))
    for reading in chain.from_iterable(readings.values()):
        for metric, log in reading.logs.items():
            by_metric[metric][reading.name].append(_Sample(log, reading.error**2))
    ratios = []
    for metric, by_name in by_metric.items():
        between, allowed = _between_pairs(metric, by_name.values()), allowance(metric, threshold)
        for name, samples in by_name.items():
            centre, error, freedom = _estimate(samples, between)
            reach = error * _critical(FALSE_ALARM_RATES[metric] / len(readings), freedom)
            at_worst = centre + error * _critical(_MISS_RATE, freedom)
            verdict = "inconclusive"
            if len(samples) >= FEWEST_PAIRS and abs(centre) > max(reach, math.log1p(allowed)):
                verdict = "slower" if centre > 0 else "faster"
            elif centre < math.log1p(allowed) and at_worst < math.log1p(2 * allowed):
                verdict = "unchanged"
            ratios.append(Ratio(name, metric, centre, reach, verdict))
    return ratios
