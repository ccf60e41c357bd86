"""Spend a live comparison's time: every benchmark once, then again those that are still open."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from tfconform.speed import paired
from tfconform.speed.paired import Reading
from tfconform.speed.ratios import Ratio, allowance

MOST_PAIRS = 20
_PAIRS_TO_CLEAR = 2
_SLACK = 1.25  # on what a pair is expected to take


class Pair(NamedTuple):
    """What one fresh pair of processes measured."""

    readings: list[Reading]
    start_up: float
    seconds: float  # in all
    owed: Sequence[str] = ()  # the ids that it never timed, after a crash or on a busy card


# From the names wanted again and the seconds left. It adds whatever has no time yet.
Measure: TypeAlias = Callable[[Collection[str], float], Pair]


def settle(measure: Measure, threshold: float, seconds: float) -> tuple[list[Ratio], int]:
    """Also return how many pairs it took."""
    readings: dict[str, list[Reading]] = defaultdict(list)
    wanted: list[str] = []
    for count in range(1, MOST_PAIRS + 1):  # noqa: B007
        pair = measure(wanted, seconds)
        for reading in pair.readings:
            readings[reading.name].append(reading)
        judged, seconds = paired.judge(readings, threshold), seconds - pair.seconds
        costs = {name: some[-1].seconds for name, some in readings.items()}
        room = seconds / _SLACK - pair.start_up
        wanted = _next(judged, costs, threshold, room)
        if not wanted and not (pair.owed and room > 0):
            break
    return judged, count


def _next(
    judged: Sequence[Ratio], costs: dict[str, float], threshold: float, room: float
) -> list[str]:
    """What looks slower, then what is in doubt, then what looks faster: the cheapest first."""
    doubts = [ratio for ratio in judged if ratio.verdict == "inconclusive"]
    doubted = {ratio.name for ratio in doubts}
    suspects = {r.name for r in doubts if r.centre > math.log1p(allowance(r.metric, threshold))}
    hopeful = {
        ratio.name
        for ratio in judged
        if (ratio.metric, ratio.verdict) == ("time", "unchanged")
        and ratio.centre < -math.log1p(threshold)
    }
    chosen = []
    for name in sorted(
        doubted | hopeful, key=lambda n: (n not in suspects, n not in doubted, costs[n], n)
    ):
        if costs[name] <= room:
            chosen.append(name)
            # It may well take more pairs than the next, so their time is set aside too.
            room -= costs[name] * (paired.FEWEST_PAIRS if name in suspects else _PAIRS_TO_CLEAR)
    return chosen
