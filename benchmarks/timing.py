"""Verify a workload, prove where it runs, and time it."""

import gc
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks import meters
from benchmarks.jobs import Job
from reference.modes import staged
from tfconform import nvidia, placement
from tfconform.exits import CannotJudgeError
from tfconform.plugin.benchmarking import Pacer
from tfconform.speed.ratios import WARMS_ITSELF_SECONDS

_SHORTEST_ROUND_SECONDS = 0.004  # a faster workload is called many times a round
_ROUNDS_A_YARDSTICK = 4
_EPOCHS_TO_VERIFY = 3
_marks: list[float] = []  # when the clock started, stopped, started again...


@dataclass(frozen=True, kw_only=True)
class Workload:
    group: str
    revision: int  # raise it with any change of ours that moves the time
    run: Callable[[], Any]
    verify: Callable[[Any], dict[str, Any]]  # raises, or returns what to record of the result
    cold: bool = False  # every round traces and compiles afresh
    calls_to_verify: int = 1
    traces: bool = False  # tracing is the very thing that is timed
    work: tuple[float, str] | None = None  # a call's operations or bytes, and the unit of a rate
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class Measure:
    benchmark: Any
    pacer: Pacer
    device: str
    on_host: Collection[str] = ()
    bus: str | None = None  # of an NVIDIA card

    def __call__(
        self,
        job: Job,
        fit: Callable[[], Any],
        *,
        implementation: str = "reference",
        mode: str | None = None,
        **facts: Any,
    ) -> None:
        """Time `fit`, whose result must meet the job's limit."""
        workload = Workload(
            group=job.group,
            revision=job.revision,
            run=fit,
            verify=lambda model: job.verify(job.error(model)),
            cold=not job.warm,
            calls_to_verify=_EPOCHS_TO_VERIFY if job.warm else 1,
            facts={"implementation": implementation, "ratio_wanted": job.ratio_wanted} | facts,
        )
        self.time(workload, mode)

    def describe(self, workload: Workload, mode: str | None) -> dict[str, Any]:
        self.benchmark.group, self.benchmark._mode = workload.group, "tfconform"
        info: dict[str, Any] = self.benchmark.extra_info
        info.update(implementation="reference", device=self.device, mode=mode)
        info.update(workload.facts, revision=workload.revision)
        return info

    def time(self, workload: Workload, mode: str | None) -> None:
        info, disturbed = self.describe(workload, mode), self.disturbance()
        memory = meters.memory_of(self.device)
        gc.collect()
        memory.reset_peak()

        if workload.cold:
            staged.cache_clear()
        first, result = clock(workload.run)
        info.update(first_call_seconds=first, peak_bytes=memory.peak())
        for _ in range(workload.calls_to_verify - 1):
            result = workload.run()
        info.update(workload.verify(result))
        del result
        if self.benchmark.disabled:
            return
        self.prove_placement(workload)

        samples, calls = self._rounds(workload, first, steady_too=self._is_ours)
        if disturbed := disturbed or self.disturbance():
            info["inconclusive"] = disturbed
        if workload.work:
            info.update(rate=workload.work[0] / median(samples) / 1e9, rate_unit=workload.work[1])
        # pytest-benchmark's own loops can neither adopt a first call nor be paced from outside.
        stats = self.benchmark._make_stats(calls)
        for seconds in samples:
            stats.update(seconds * calls)

    @property
    def _is_ours(self) -> bool:
        return bool(self.benchmark.extra_info["implementation"] == "reference")

    def prove_placement(self, workload: Workload) -> None:
        if self._is_ours and self.device != placement.HOST:
            with placement.recorded() as graphs:
                workload.run()
            placement.require_on(self.device, graphs, self.on_host)

    def _rounds(self, work: Workload, first: float, steady_too: bool) -> tuple[list[float], int]:
        """Return each round's time a call, and the calls a round."""
        info, memory = self.benchmark.extra_info, meters.memory_of(self.device)
        estimate, held, yardsticks = first, [], [meters.yardstick()]
        with meters.traces() as retraced:
            if steady_too:
                estimate = info["steady_seconds"] = clock(work.run)[0]
            retraces = retraced()
            estimate = first if work.cold else estimate
            calls = math.ceil(_SHORTEST_ROUND_SECONDS / estimate)

            def one_round() -> float:
                if work.cold:
                    staged.cache_clear()
                    gc.collect()
                seconds = clock(work.run, calls)[0]
                held.append(memory.current() or 0)
                if len(held) % _ROUNDS_A_YARDSTICK == 1:
                    yardsticks.append(meters.yardstick())
                return seconds

            adopted = [first] if work.cold and first > WARMS_ITSELF_SECONDS else []
            wanted = self.pacer.rounds(estimate * calls) - len(adopted)
            samples = adopted + [one_round() for _ in range(wanted)]
        info["yardstick_seconds"] = median(yardsticks)
        info["timed"] = "to_target" if work.cold else "steady"
        if not work.cold:
            info["steady_seconds"], retraces = median(samples), retraced()
        info["retraces"] = 0 if work.traces else retraces
        if len(held) > 2:  # the median step, since a leak grows every time and a cache only once
            info["growth_bytes"] = int(np.median(np.diff(held)) / calls)
        return samples, calls

    def disturbance(self) -> str | None:
        tf.test.experimental.sync_devices()
        reason = self.bus and nvidia.disturbance(self.bus)
        return f"{self.device} {reason}" if reason else None


@contextmanager
def untimed() -> Iterator[None]:
    """Stop the clock, for a peer to see whether it has met the limit."""
    _marks.append(time.monotonic())
    yield
    _marks.append(time.monotonic())


def timed_spans(run: Callable[[], Any], calls: int) -> tuple[list[tuple[float, float]], Any]:
    """When the clock ran, by a time that all processes share, and the last result."""
    _marks[:] = [time.monotonic()]
    for _ in range(calls):
        result = None  # or two results would be alive at once
        result = run()
    tf.test.experimental.sync_devices()  # ops return before they finish
    _marks.append(time.monotonic())
    return list(zip(_marks[::2], _marks[1::2], strict=True)), result


def clock(run: Callable[[], Any], calls: int = 1) -> tuple[float, Any]:
    spans, result = timed_spans(run, calls)
    return sum(end - start for start, end in spans) / calls, result


def least_effort(job: Job, fit: Callable[[int], Any], efforts: range) -> int:
    """Find, untimed, the fewest epochs or iterations with which a peer meets the job's limit.

    Stopping it with hindsight, on the test set, is an advantage that the reference does not get.
    """
    for effort in efforts:
        if job.error(fit(effort)) < job.limit:
            return effort
    raise CannotJudgeError(f"a peer did not reach the limit of {job.group} in {efforts[-1]} epochs")
