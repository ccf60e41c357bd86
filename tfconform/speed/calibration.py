"""How often each gate cries wolf here, and how often it catches a planted slowdown.

Each trial resamples recordings of identical code, and for the second figure stretches one
benchmark's new times.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import fmean, median
from typing import NamedTuple, TypeAlias

from scipy import stats

from tfconform.exits import CannotJudgeError
from tfconform.sheets import Sheet
from tfconform.speed import between_runs
from tfconform.speed.paired import Reading
from tfconform.speed.ratios import Ratio, name_of
from tfconform.speed.settling import Pair, settle
from tfconform.stored import Run

FEWEST_RECORDINGS = 2
_SLOWDOWNS = (1.1, 1.15, 1.2, 1.3, 1.5, 1.75, 2, 2.5, 3, 4)
_SURE = 0.95
_GRAVITY = ("unchanged", "faster", "inconclusive", "slower")


class Plant(NamedTuple):
    name: str | None = None
    factor: float = 1

    def on(self, name: str) -> float:
        return self.factor if name == self.name else 1


Gate: TypeAlias = Callable[[random.Random, Plant], dict[str, str]]  # verdicts by name
Rule: TypeAlias = Callable[[list[float], list[float]], bool]


def live_gate(
    pairs: Sequence[Pair], threshold: float, seconds: float, rng: random.Random, plant: Plant
) -> dict[str, str]:
    """The real gate, time limit and all, on pairs that are dealt from the recordings."""
    recorded = defaultdict(list)
    for reading in (reading for pair in pairs for reading in pair.readings):
        recorded[reading.name].append(reading)
    decks = {name: _dealt(some, plant.on(name), rng) for name, some in recorded.items()}
    owed = set(decks)

    def measure(wanted: Collection[str], left: float) -> Pair:
        readings, start_up = [], rng.choice(pairs).start_up
        spent = start_up
        for name, deck in decks.items():
            if spent <= left and (name in owed or name in wanted):
                readings.append(next(deck))
                spent += readings[-1].seconds
                owed.discard(name)
        return Pair(readings, start_up, spent, sorted(owed))

    judged, _ = settle(measure, threshold, seconds)
    return dict.fromkeys(decks, "inconclusive") | _verdicts(judged)


def _dealt(readings: Sequence[Reading], factor: float, rng: random.Random) -> Iterator[Reading]:
    """None comes twice before all have come once. The code was the same, so sides may swap."""
    while True:
        for reading in rng.sample(readings, len(readings)):
            sign = rng.choice([-1, 1])
            logs = {metric: sign * log for metric, log in reading.logs.items()}
            logs["time"] += math.log(factor)
            yield reading._replace(logs=logs, seconds=reading.seconds * (1 + factor) / 2)


def stored_gate(
    runs: Sequence[Run], threshold: float, rng: random.Random, plant: Plant
) -> dict[str, str]:
    before, after = map(between_runs.timings, rng.sample(runs, 2))
    after = {name: timing.moved(math.log(plant.on(name))) for name, timing in after.items()}
    return _verdicts(between_runs.judge(before, after, threshold, {}))


def _verdicts(judged: Sequence[Ratio]) -> dict[str, str]:
    """Each benchmark's gravest, whatever the metric."""
    return {r.name: r.verdict for r in sorted(judged, key=lambda r: _GRAVITY.index(r.verdict))}


def median_rule(before: list[float], after: list[float]) -> bool:
    return median(after) > 1.05 * median(before)


def asv_rule(before: list[float], after: list[float]) -> bool:
    """Where the samples are too few for that p, asv asks instead that their ranges do not meet."""
    if median(after) <= 1.1 * median(before):
        return False
    if 2 / math.comb(len(before) + len(after), len(before)) >= 0.002:
        return min(after) > max(before)
    return bool(stats.mannwhitneyu(before, after).pvalue < 0.002)


def peer_gate(runs: Sequence[Run], rule: Rule, rng: random.Random, plant: Plant) -> dict[str, str]:
    before, after = (
        {name_of(b): b["stats"]["data"] for b in run.benchmarks} for run in rng.sample(runs, 2)
    )
    return {
        name: "slower" if rule(before[name], [t * plant.factor for t in times]) else "unchanged"
        for name, times in after.items()
        if name in before and plant.name in (None, name)  # these rules judge each on its own
    }


def _row(gate: Gate, names: Sequence[str], trials: int) -> list[str]:
    rng = random.Random(0)

    def misses(factor: float) -> Iterator[str]:
        planted = rng.choices(names, k=trials)
        return (name for name in planted if gate(rng, Plant(name, factor)).get(name) != "slower")

    unplanted = [set(gate(rng, Plant()).values()) for _ in range(trials)]
    alarms, doubts = (
        fmean(verdict in found for found in unplanted) for verdict in ("slower", "inconclusive")
    )
    missed, allowed = list(misses(_SLOWDOWNS[0])), int((1 - _SURE) * trials)

    def is_sure(factor: float) -> bool:
        """Stop at the first miss too many."""
        found = missed if factor == _SLOWDOWNS[0] else misses(factor)
        return next(islice(found, allowed, None), None) is None

    sure = next((f"{by:g}x" for by in filter(is_sure, _SLOWDOWNS)), f"over {_SLOWDOWNS[-1]}x")
    return [f"{alarms:.1%}", f"{1 - len(missed) / trials:.1%}", f"{doubts:.1%}", sure]


def figures(
    pairs: Sequence[Pair], runs: Sequence[Run], threshold: float, seconds: float, trials: int
) -> Sheet:
    paired = sorted({reading.name for pair in pairs for reading in pair.readings})
    plain = sorted({name for run in runs for name in between_runs.timings(run)})
    gates: dict[str, tuple[Gate, list[str]]] = {}
    if len(pairs) >= FEWEST_RECORDINGS and paired:
        gates["tfconform, live"] = partial(live_gate, pairs, threshold, seconds), paired
    if len(runs) >= FEWEST_RECORDINGS and plain:
        gates["tfconform, stored"] = partial(stored_gate, runs, threshold), plain
        gates["pytest-benchmark, 5%"] = partial(peer_gate, runs, median_rule), plain
        gates["asv"] = partial(peer_gate, runs, asv_rule), plain
    if not gates:
        raise CannotJudgeError(f"calibration needs {FEWEST_RECORDINGS} pairs or runs with timings")
    return Sheet(
        ["Gate", "False alarms", "Catches 10%", "Inconclusive", f"Catches {_SURE:.0%} from"],
        [[title, *_row(gate, names, trials)] for title, (gate, names) in gates.items()],
        [
            f"{trials} comparisons of {len({*paired, *plain})} benchmarks each, "
            f"resampled from {len(pairs)} pairs of processes and {len(runs)} runs"
        ],
    )
