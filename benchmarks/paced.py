"""Time a workload round by round, as `tfconform compare` asks, in turns with another process."""

import gc
import os
from dataclasses import dataclass

from benchmarks import meters
from benchmarks.timing import Measure, Workload, timed_spans
from reference.modes import staged
from tfconform.speed.link import Link


def _move_to_core(number: int) -> None:
    """Threads stay where they last ran, so one side could share a busy core for many rounds."""
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [allowed[number % len(allowed)]])
        os.sched_setaffinity(0, allowed)


@dataclass(kw_only=True)
class PacedMeasure(Measure):
    link: Link

    def time(self, workload: Workload, mode: str | None) -> None:
        info, memory = self.describe(workload, mode), meters.memory_of(self.device)
        if workload.cold:
            staged.cache_clear()
        gc.collect()
        memory.reset_peak()
        held, made, result = memory.current(), 0, None
        described = {"group": workload.group, "extra_info": info}
        self.link.send(benchmark=described, cold=workload.cold, fewest=workload.calls_to_verify)
        while order := self.link.receive():
            if "calls" in order:
                result = None  # or two results would be alive at once
                _move_to_core(order["core"])
                spans, result = timed_spans(workload.run, order["calls"])
                made += 1
                self.link.send(timed=spans)
                continue
            peak = memory.peak()
            if made == workload.calls_to_verify and result is not None:
                workload.verify(result)
            result = None
            if workload.cold:
                staged.cache_clear()
                gc.collect()
            grew = None if peak is None or held is None else peak - held
            self.link.send(peak=grew, disturbed=self.disturbance())
        if made >= workload.calls_to_verify:
            self.prove_placement(workload)
