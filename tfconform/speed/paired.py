"""Judge ratios that were measured live, one from each fresh pair of processes.

Rounds within a process share its memory layout and its luck, so the process is the sample.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean, median, variance
from typing import TypeAlias

from scipy import stats

from tfconform.speed.ratios import EXTRAS, FALSE_ALARM_RATE, Ratio

Samples: TypeAlias = Mapping[tuple[str, str], Sequence[float]]  # by name and metric: log ratios

FEWEST_PAIRS, MOST_PAIRS = 3, 12
_BORROWED_PAIRS = 4  # how much the other benchmarks' noise counts, beside a benchmark's own
_ASSUMED_SPREAD, _LEAST_SPREAD = 0.03, 0.01
_MISS_RATE = 0.025


@cache
def _critical(tail: float, freedom: int) -> float:
    return float(stats.t.isf(tail, freedom))


def judge(samples: Samples, threshold: float) -> list[Ratio]:
    """Slower: the interval excludes 1, and the ratio is past the threshold.

    Unchanged: the ratio is within the threshold, and twice the threshold is ruled out. The
    interval is Student's, corrected by Bonferroni. A few pairs say little of their own spread,
    so it is drawn toward that of the other benchmarks (Smyth's moderated t).
    """
    typical = {}
    for metric in {metric for _, metric in samples}:
        spreads = [variance(x) for (_, m), x in samples.items() if m == metric and len(x) > 1]
        typical[metric] = max(median([*spreads, _ASSUMED_SPREAD**2]), _LEAST_SPREAD**2)
    ratios = []
    for (name, metric), logs in samples.items():
        centre, freedom = fmean(logs), _BORROWED_PAIRS + len(logs) - 1
        squares = _BORROWED_PAIRS * typical[metric] + sum((x - centre) ** 2 for x in logs)
        error = math.sqrt(squares / freedom / len(logs))
        reach = error * _critical(FALSE_ALARM_RATE / len(samples), freedom)
        allowed = max(threshold, EXTRAS[metric][1]) if metric in EXTRAS else threshold
        verdict = "inconclusive"
        if len(logs) < FEWEST_PAIRS:
            pass
        elif abs(centre) > max(reach, math.log1p(allowed)):
            verdict = "slower" if centre > 0 else "faster"
        elif metric in EXTRAS:
            verdict = "unchanged" if centre < math.log1p(allowed) else verdict
        elif abs(centre) < math.log1p(allowed):
            ruled_out = centre + error * _critical(_MISS_RATE, freedom) < math.log1p(2 * allowed)
            verdict = "unchanged" if ruled_out else verdict
        ratios.append(Ratio(name, metric, centre, reach, verdict))
    return ratios


def undecided(ratios: Sequence[Ratio]) -> set[str]:
    return {ratio.name for ratio in ratios if ratio.verdict == "inconclusive"}
