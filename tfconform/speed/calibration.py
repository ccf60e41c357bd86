"""How often each gate cries wolf here, and how often it catches a planted slowdown.

Identical code is recorded in a few processes. Each trial then resamples those, and for the
second figure stretches one benchmark's new times.
"""

import math
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import TypeAlias

import joblib
from scipy import stats

from tfconform import launch
from tfconform.sheets import Sheet
from tfconform.speed import between_runs, live, paired
from tfconform.speed.ratios import Ratio, name_of
from tfconform.stored import Run

Pair: TypeAlias = dict[tuple[str, str], float]
Gate: TypeAlias = Callable[[random.Random, str | None, float], dict[str, str]]  # verdicts by name

_TRIALS = 400
_SLOWDOWNS = (1.1, 1.2, 1.3, 1.5, 1.75, 2, 2.5, 3, 4)
# Busy in bursts, as a neighbour's job is. It leaves with us.
_NEIGHBOUR = """
import os, random, time
parent = os.getppid()
while os.getppid() == parent:
    until = time.monotonic() + random.expovariate(1)
    while time.monotonic() < until: bytes(2**22).count(1)
    time.sleep(random.expovariate(1))
"""


@contextmanager
def neighbours() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(math.ceil(joblib.cpu_count() / 2)):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", _NEIGHBOUR])).kill
            )
        yield


def record(
    python: str | None, arguments: list[str], count: int, folder: Path
) -> tuple[list[Pair], list[Run]]:
    session = live.Session([launch.command("bench", python, arguments)] * 2)
    pairs = [session.one_pair(None) for _ in range(count)]
    return pairs, [
        launch.measured("bench", python, arguments, folder / f"{n}.json") for n in range(count)
    ]


def live_gate(
    pairs: Sequence[Pair], threshold: float, rng: random.Random, planted: str | None, by: float
) -> dict[str, str]:
    """The two sides ran the same code, so either may play the new one."""
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    judged: list[Ratio] = []
    for pair in rng.sample(pairs, min(len(pairs), paired.MOST_PAIRS)):
        still_open, sign = paired.undecided(judged), rng.choice([-1, 1])
        if judged and not still_open:
            break
        for key, log in pair.items():
            if not judged or key[0] in still_open:
                samples[key].append(sign * log + math.log(by) * (key == (planted, "time")))
        judged = paired.judge(samples, threshold)
    return _verdicts(judged)


def stored_gate(
    runs: Sequence[Run], threshold: float, rng: random.Random, planted: str | None, by: float
) -> dict[str, str]:
    before, after = map(between_runs.timings, rng.sample(runs, 2))
    if planted in after:
        old, shift = after[planted], math.log(by)
        after[planted] = old._replace(typical=old.typical + shift, best=old.best + shift)
    return _verdicts(between_runs.judge(before, after, threshold, {}))


def _verdicts(judged: Sequence[Ratio]) -> dict[str, str]:
    times = {ratio.name: ratio.verdict for ratio in judged if ratio.metric == "time"}
    return times | {ratio.name: "slower" for ratio in judged if ratio.verdict == "slower"}


def median_rule(before: list[float], after: list[float]) -> bool:
    return median(after) > 1.05 * median(before)


def asv_rule(before: list[float], after: list[float]) -> bool:
    """Where the samples are too few for that p, asv asks instead that their ranges do not meet."""
    if median(after) <= 1.1 * median(before):
        return False
    if 2 / math.comb(len(before) + len(after), len(before)) >= 0.002:
        return min(after) > max(before)
    return bool(stats.mannwhitneyu(before, after).pvalue < 0.002)


def peer_gate(
    runs: Sequence[Run],
    rule: Callable[[list[float], list[float]], bool],
    rng: random.Random,
    planted: str | None,
    by: float,
) -> dict[str, str]:
    before, after = (
        {name_of(b): b["stats"]["data"] for b in r.benchmarks} for r in rng.sample(runs, 2)
    )
    after = {
        name: [t * (by if name == planted else 1) for t in data] for name, data in after.items()
    }
    return {n: "slower" if rule(before[n], after[n]) else "unchanged" for n in before if n in after}


def figures(pairs: Sequence[Pair], runs: Sequence[Run], threshold: float) -> Sheet:
    rng, names = random.Random(0), list(between_runs.timings(runs[0]))

    def caught(gate: Gate, by: float, trials: int = _TRIALS) -> float:
        return fmean(
            gate(rng, name, by).get(name) == "slower" for name in rng.choices(names, k=trials)
        )

    gates: dict[str, Gate] = {
        "tfconform, live": partial(live_gate, pairs, threshold),
        "tfconform, stored": partial(stored_gate, runs, threshold),
        "pytest-benchmark, median:5%": partial(peer_gate, runs, median_rule),
        "asv": partial(peer_gate, runs, asv_rule),
    }
    rows = []
    for name, gate in gates.items():
        trials = [list(gate(rng, None, 1).values()) for _ in range(_TRIALS)]
        alarms = fmean("slower" in verdicts for verdicts in trials)
        open_runs = fmean("inconclusive" in verdicts for verdicts in trials)
        open_each = fmean(verdicts.count("inconclusive") / len(verdicts) for verdicts in trials)
        seen = next((f"{by:g}x" for by in _SLOWDOWNS if caught(gate, by) >= 0.95), "none tried")
        rows.append(
            [name, *(f"{x:.1%}" for x in (alarms, caught(gate, 1.1), open_runs, open_each)), seen]
        )
    headers = [
        "Gate",
        "False alarms",
        "Catches 10%",
        "Inconclusive runs",
        "Benchmarks",
        "Sure to see",
    ]
    method = f"{_TRIALS} trials on {len(names)} benchmarks, resampled from {len(pairs)} recordings"
    return Sheet(headers, rows, [method])
