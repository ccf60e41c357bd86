"""Time the same job in two processes, so that whatever slows the machine slows both.

A short job alternates between them every call, or every few. A long one would outlast the
machine's mood, so on a CPU each process is stopped and continued in turn, and charged only for its
own turns. That disturbs its threads a little, and a GPU would carry on regardless.
"""

import math
import random
import select
import signal
import time
from collections.abc import Sequence
from statistics import median, pstdev
from typing import Any

from tfconform.speed.paired import Reading
from tfconform.speed.ratios import EXTRAS, WARMS_ITSELF_SECONDS, name_of, spread
from tfconform.speed.sides import Side

_SHORTEST_ROUND_SECONDS = 0.002
_TURN_SECONDS, _IN_TURNS_FROM_SECONDS = 0.03, 0.25
# Rounds go on until the ratio is this precise, but for neither less nor more than this long.
_WANTED_ERROR, _LEAST_SECONDS, _MOST_SECONDS = 0.015, 0.3, 2.0
_ASSUMED_ROUNDS, _ASSUMED_SPREAD = 2, 0.02  # until there are enough to speak for themselves
_STEADIER_FROM_SECONDS = 2  # a longer round has so many turns that their luck averages out
_MANY_ROUNDS = 12  # with fewer, a few that agree by chance would pass for precision
_MEDIAN_OVER_MEAN_ERROR = 1.25


class DisturbedError(Exception):
    """A card was busy or throttled."""


def measure(sides: Sequence[Side], id_: str, rng: random.Random) -> Reading:
    """The second side over the first."""
    began = time.monotonic()
    ready = _ask(sides, run=id_)[0]
    stoppable = ready["benchmark"]["extra_info"]["device"].startswith("CPU")
    seconds = _round(sides, 1, stoppable, rng)
    extras = {"first call": seconds, "memory": _tidy(sides)}
    logs = []
    if ready["cold"] and min(seconds) > WARMS_ITSELF_SECONDS:
        logs.append(_log_ratio(extras.pop("first call")))
    calls, made, start = 1, 1, time.monotonic() - sum(seconds) * len(logs)
    while made < ready["fewest"] or not _enough(logs, time.monotonic() - start):
        in_turns = stoppable and min(seconds) > _IN_TURNS_FROM_SECONDS
        seconds = _round(sides, calls, in_turns, rng)
        made += 1
        if ready["cold"] or made <= ready["fewest"]:
            _tidy(sides)
        if not logs and not ready["cold"] and min(seconds) < _SHORTEST_ROUND_SECONDS / 2:
            calls = math.ceil(calls * _SHORTEST_ROUND_SECONDS / min(seconds))
        else:
            logs.append(_log_ratio(seconds))
    _tidy(sides)
    for side in sides:
        side.conclude()
    by_metric = {"time": median(logs)} | {
        metric: _log_ratio([max(each, EXTRAS[metric][2]) for each in both])  # small ones are equal
        for metric, both in extras.items()
        if None not in both
    }
    steadiness = max(1, min(seconds) / _STEADIER_FROM_SECONDS) if stoppable else 1
    error = _error(logs, _ASSUMED_SPREAD / math.sqrt(steadiness))
    return Reading(name_of(ready["benchmark"]), by_metric, error, time.monotonic() - began)


def _log_ratio(both: Sequence[float]) -> float:
    return math.log(both[1] / both[0])


def _error(logs: Sequence[float], assumed: float = _ASSUMED_SPREAD) -> float:
    scatter = spread(logs) if len(logs) >= _MANY_ROUNDS else pstdev(logs)
    squares = _ASSUMED_ROUNDS * assumed**2 + len(logs) * scatter**2
    return _MEDIAN_OVER_MEAN_ERROR * math.sqrt(squares / (_ASSUMED_ROUNDS + len(logs)) / len(logs))


def _enough(logs: Sequence[float], seconds: float) -> bool:
    if not logs or seconds < _LEAST_SECONDS:
        return False
    return seconds > _MOST_SECONDS or (len(logs) >= _MANY_ROUNDS and _error(logs) < _WANTED_ERROR)


def _ask(sides: Sequence[Side], **message: Any) -> list[dict[str, Any]]:
    for side in sides:
        side.send(**message)
    return [side.receive() for side in sides]


def _tidy(sides: Sequence[Side]) -> list[Any]:
    """Let both verify and clear up, while neither is being timed. Return their peak memory."""
    answers = _ask(sides, tidy=True)
    for answer in answers:
        if answer["disturbed"]:
            raise DisturbedError(answer["disturbed"])
    return [answer["peak"] for answer in answers]


def _round(sides: Sequence[Side], calls: int, in_turns: bool, rng: random.Random) -> list[float]:
    """Each side's time."""
    turns: dict[Side, list[tuple[float, float]]] = {side: [] for side in sides}
    answers: dict[Side, dict[str, Any]] = {}
    core = rng.getrandbits(16)  # both start on the same one
    while running := [side for side in sides if side not in answers]:
        for side in rng.sample(running, len(running)):
            start = time.monotonic()
            if turns[side]:
                side.signal(signal.SIGCONT)
            else:
                side.send(calls=calls, core=core)
            turn = _TURN_SECONDS if in_turns and not answers else None
            if select.select([side.link], [], [], turn)[0]:
                answers[side] = side.receive()
            else:
                side.signal(signal.SIGSTOP)
            turns[side].append((start, time.monotonic()))
    return [max(1e-9, _overlap(answers[side]["timed"], turns[side])) for side in sides]


def _overlap(spans: Sequence[Sequence[float]], turns: Sequence[Sequence[float]]) -> float:
    return sum(
        max(0, min(end, until) - max(start, since))
        for start, end in spans
        for since, until in turns
    )
