"""Compare stored timings. They come from different moments, so only large changes can be seen."""

import math
import re
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

from scipy import special

from tfconform.exits import CannotJudgeError
from tfconform.outcome import Outcome
from tfconform.speed import ratios
from tfconform.speed.ratios import EXTRAS, FALSE_ALARM_RATES, Ratio, name_of, spread
from tfconform.stored import Run

# Between two runs, as logarithms. `tfconform calibrate` tries them on any machine.
_LEAST_SPREAD = 0.11
_FEW_BENCHMARKS, _ASSUMED_SPREAD = 8, 0.12
_EXTRA_SPREADS = {"first call": 0.25, "memory": 0.06}
_HOPELESS_REACH = math.log(4)


class Timing(NamedTuple):
    """Logarithms."""

    typical: float
    good: float  # a round among the fastest
    yardstick: float | None  # of plain arithmetic, timed between its rounds
    info: dict[str, Any]

    @property
    def workload(self) -> tuple[Any, ...]:
        return self.info.get("revision"), self.info.get("data_bytes")

    def moved(self, by: float) -> "Timing":
        return self._replace(typical=self.typical + by, good=self.good + by)


def timings(run: Run) -> dict[str, Timing]:
    def timing(benchmark: dict[str, Any]) -> Timing:
        stats, info = benchmark["stats"], benchmark["extra_info"]
        yardstick = _log(info.get("yardstick_seconds"))
        good = sorted(stats["data"])[len(stats["data"]) // 6]  # the very best is only luck
        return Timing(math.log(stats["median"]), math.log(good), yardstick, info)

    return {name_of(benchmark): timing(benchmark) for benchmark in run.benchmarks}


def _log(value: object, floor: float = 0) -> float | None:
    return math.log(max(value, floor)) if isinstance(value, int | float) and value > 0 else None


def hardware(run: Run) -> str:
    """A clock speed, a driver or a host name does not make another machine."""
    cpu, cards = run.environment["cpu"], [str(gpu["name"]) for gpu in run.environment["gpus"]]
    model = " ".join(re.sub(r"@? *[\d.]+ *[GM]Hz", "", cpu["model"], flags=re.I).split())
    return ", ".join([f"{model} ({cpu['cores']} cores)", *cards])


def machine_shift(before: dict[str, Timing], after: dict[str, Timing]) -> float:
    """How much slower the machine was: as much as the yardstick and the benchmarks agree on.

    By the benchmarks alone, a TensorFlow that is slower everywhere would pass for a slow day.
    """
    pairs = [(before[name], after[name]) for name in before.keys() & after.keys()]
    sticks = [b.yardstick - a.yardstick for a, b in pairs if a.yardstick and b.yardstick]
    return (
        median([0, median(b.typical - a.typical for a, b in pairs), median(sticks)])
        if sticks
        else 0
    )


def judge(
    before: dict[str, Timing], after: dict[str, Timing], threshold: float, noise: dict[str, float]
) -> list[Ratio]:
    """`noise` has the spread that a history shows, for the benchmarks that have one."""
    names = [n for n in before if n in after and before[n].workload == after[n].workload]
    if not names:
        return []
    shift = machine_shift(*({name: side[name] for name in names} for side in (before, after)))
    centres = [after[name].typical - before[name].typical - shift for name in names]
    shared = spread(centres) if len(names) >= _FEW_BENCHMARKS else _ASSUMED_SPREAD

    def ratio(name: str, metric: str, centre: float, error: float, least: float) -> Ratio:
        reach = -float(special.ndtri(FALSE_ALARM_RATES[metric] / len(names))) * error
        verdict = "unchanged"
        if any(side[name].info.get("inconclusive") for side in (before, after)):
            verdict = "inconclusive"
        elif abs(centre) > max(reach, math.log1p(least)):
            verdict = "slower" if centre > 0 else "faster"
        elif reach > _HOPELESS_REACH and (metric == "time" or centre > _HOPELESS_REACH):
            verdict = "inconclusive"
        return Ratio(name, metric, centre, reach, verdict)

    def each() -> Iterator[Ratio]:
        for name, centre in zip(names, centres, strict=True):
            old, new = before[name], after[name]
            jitter = math.hypot(old.typical - old.good, new.typical - new.good)
            # The machine may have been slow for just this benchmark's moment.
            moment = new.yardstick - old.yardstick - shift if new.yardstick and old.yardstick else 0
            error = math.hypot(_LEAST_SPREAD, noise.get(name, shared), jitter / 2, moment / 2)
            yield ratio(name, "time", centre, error, threshold)
            for metric, (key, least, floor) in EXTRAS.items():
                was, now = _log(old.info.get(key), floor), _log(new.info.get(key), floor)
                # A process's memory and first calls depend on what else it has run.
                if was is not None and now is not None and before.keys() == after.keys():
                    timed = metric == "first call"
                    wider = math.hypot(_EXTRA_SPREADS[metric], error * timed)
                    yield ratio(
                        name, metric, now - was - shift * timed, wider, max(least, threshold)
                    )

    return list(each())


def require_same_hardware(base: Run, new: Run) -> None:
    if hardware(base) != hardware(new):
        raise CannotJudgeError(f"not comparable: timed on {hardware(base)}, and on {hardware(new)}")


def compare(base: Run, new: Run, threshold: float) -> Outcome:
    require_same_hardware(base, new)
    return against(timings(base), new, threshold, {})


def against(
    before: dict[str, Timing], new: Run, threshold: float, noise: dict[str, float]
) -> Outcome:
    after = timings(new)
    judged = judge(before, after, threshold, noise)
    lost = {name: "it has no time in the new run" for name in before if name not in after}
    if not judged and not any(check.outcome == "failed" for check in new.outcomes):
        raise CannotJudgeError("not comparable: the runs share no benchmark of the same revision")
    notes = []
    if times := [ratio for ratio in judged if ratio.metric == "time"]:
        visible = max(math.exp(median(ratio.reach for ratio in times)), 1 + threshold)
        notes.append(
            f"These stored runs show a slowdown from about {visible:.2f}x; a live one sees more"
        )
        if abs(shift := machine_shift(before, after)) > math.log1p(threshold):
            notes.append(
                f"The machine itself took {math.exp(shift):.2f}x as long, which is allowed for"
            )
    if changed := [n for n in before if n in after and before[n].workload != after[n].workload]:
        notes.append(f"Not compared, since the workload itself changed: {', '.join(changed)}")
    return ratios.outcome(judged, lost, notes)
