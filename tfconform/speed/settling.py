"""Spend a live comparison's time: every benchmark once, then again those that are still open."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from tfconform.speed import paired
from tfconform.speed.paired import Reading
from tfconform.speed.ratios import Ratio

MOST_PAIRS = 20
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
        wanted = _affordable(_still_open(judged, costs, threshold), costs, room)
        if not wanted and not (pair.owed and room > 0):
            break
    return judged, count


def _still_open(judged: Sequence[Ratio], costs: dict[str, float], threshold: float) -> list[str]:
    """What may be slower comes before what may be faster, and the cheap before the dear."""
    doubted = {ratio.name for ratio in judged if ratio.verdict == "inconclusive"}
    hopeful = {
        ratio.name
        for ratio in judged
        if (ratio.metric, ratio.verdict) == ("time", "unchanged")
        and ratio.centre < -math.log1p(threshold)
    }
    return sorted(doubted | hopeful, key=lambda name: (name not in doubted, costs[name], name))


def _affordable(names: Sequence[str], costs: dict[str, float], room: float) -> list[str]:
    """A change takes several pairs to show, so one pair leaves the next ones most of the time."""
    chosen, spent = list[str](), 0.0
    for name in names:
        if spent + costs[name] <= (room / paired.FEWEST_PAIRS if chosen else room):
            chosen.append(name)
            spent += costs[name]
    return chosen
