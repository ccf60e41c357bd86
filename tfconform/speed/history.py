"""A folder of stored runs: where each benchmark stepped, and whether it has drifted."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import ruptures

from tfconform.outcome import Outcome
from tfconform.sheets import Sheet
from tfconform.speed import between_runs, ratios
from tfconform.speed.between_runs import Timing, hardware, timings
from tfconform.speed.ratios import spread
from tfconform.stored import PINNED, Run

_SHORTEST_STRETCH, _RECENT, _FOR_NOISE = 3, 5, 8
_PENALTY = 6  # for each step, in variances times the logarithm of the length
_LEAST_NOISE = 0.01


class Series(NamedTuple):
    runs: list[Run]
    timings: list[Timing]  # with the machine's own changes of speed taken out

    def logs(self) -> list[float]:
        return [timing.typical for timing in self.timings]

    def noise(self) -> float:
        """Of the difference between two runs. From neighbours, so that a step does not count."""
        return max(spread(np.diff(self.logs()).tolist()), _LEAST_NOISE)

    def steps(self) -> list[int]:
        """The index of each run from which the time stays at a new level, by PELT."""
        if len(self.runs) < 2 * _SHORTEST_STRETCH:
            return []
        # A running median of three removes the lone spikes of a shared machine.
        calm = np.median(
            np.lib.stride_tricks.sliding_window_view(np.pad(self.logs(), 1, "reflect"), 3), 1
        )
        search = ruptures.KernelCPD("linear", min_size=_SHORTEST_STRETCH)
        ends = search.fit_predict(
            (calm - calm.mean()) / self.noise(), pen=_PENALTY * math.log(len(calm))
        )
        return list(map(int, ends[:-1]))


def series(runs: Sequence[Run], latest: Run) -> dict[str, Series]:
    """Of each benchmark, over the runs on `latest`'s hardware since its workload last changed."""
    yardstick, machine = timings(latest), hardware(latest)
    found: dict[str, Series] = defaultdict(lambda: Series([], []))
    for run in (run for run in runs if run.has_benchmarks and hardware(run) == machine):
        measured = timings(run)
        shift = between_runs.machine_shift(yardstick, measured)
        for name, timing in measured.items():
            if found[name].timings and found[name].timings[-1].workload != timing.workload:
                del found[name]
            if not timing.info.get("inconclusive"):
                stick = timing.yardstick and timing.yardstick - shift
                found[name].runs.append(run)
                found[name].timings.append(timing.moved(-shift)._replace(yardstick=stick))
    return {name: each for name, each in found.items() if each.runs}


def gate(runs: Sequence[Run], new: Run, threshold: float) -> Outcome:
    """Against each benchmark's present level, and for slow drift against the pinned run."""
    same = [run for run in runs if hardware(run) == hardware(new)] or runs
    between_runs.require_same_hardware(same[-1], new)
    expected, all_series = timings(same[-1]), series(same, new)
    level, noise, notes = {}, {}, []
    for name, each in ((name, all_series[name]) for name in expected if name in all_series):
        start = [0, *each.steps()][-1]
        level[name] = _middle(each.timings[start:][-4 * _RECENT :])
        if len(each.runs) >= _FOR_NOISE:
            noise[name] = each.noise()
        if 0 < start >= len(each.runs) - 2 * _RECENT:
            step = median(each.logs()[start:]) - median(each.logs()[:start][-_RECENT:])
            notes.append(
                f"{name} stepped to {math.exp(step):.2f}x on {each.runs[start].time:%Y-%m-%d}"
            )
    outcome = between_runs.against(level, new, threshold, noise)
    pinned = next((run for run in same if run.path.name == PINNED), None)
    if pinned and len(same) > 1:
        outcome.add(_drift(pinned, all_series, new, threshold, noise))
    else:
        notes += [f"To catch slow drift, copy a good run to {PINNED} in the folder"] * (not pinned)
    outcome.sheets.append(Sheet(notes=notes))
    return outcome


def _middle(some: Sequence[Timing]) -> Timing:
    return sorted(some, key=lambda timing: timing.typical)[len(some) // 2]


def _drift(
    pinned: Run, all_series: dict[str, Series], new: Run, threshold: float, noise: dict[str, float]
) -> Outcome:
    """Both the new run and most recent ones must be slower, so that one bad day is no drift."""
    before, after = timings(pinned), timings(new)
    recent = {
        name: min(
            timing,
            _middle([*all_series[name].timings[1 - _RECENT :], timing]),
            key=lambda t: t.typical,
        )
        for name, timing in after.items()
        if name in all_series
    }
    judged = between_runs.judge(before, recent, threshold, noise)
    drifted = [
        r._replace(metric="drift") for r in judged if (r.metric, r.verdict) == ("time", "slower")
    ]
    found = ratios.outcome(drifted, {}, [])
    rows = [[ratio.name, str(ratio)] for ratio in drifted]
    return Outcome(
        found.changes,
        [Sheet([f"Drifted from {PINNED}", "Now over then"], rows, tone="bad")],
        ratios=drifted,
    )
