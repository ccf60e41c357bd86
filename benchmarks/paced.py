"""Time a workload call by call, as `tfconform compare` asks, in turns with another process."""

import gc
import time
from dataclasses import dataclass

from benchmarks import meters
from benchmarks.timing import Measure, Workload, clock
from reference.modes import staged
from tfconform.speed.link import Link


@dataclass(kw_only=True)
class PacedMeasure(Measure):
    link: Link

    def time(self, workload: Workload, mode: str | None) -> None:
        info, memory, made = self.describe(workload, mode), meters.memory_of(self.device), 0
        gc.collect()
        memory.reset_peak()
        described = {"group": workload.group, "extra_info": info}
        self.link.send(benchmark=described, cold=workload.cold, fewest=workload.calls_to_verify)
        while calls := self.link.receive()["calls"]:
            start = time.monotonic()  # one clock for all processes
            result = clock(workload.run, calls)[1]
            self.link.send(start=start, end=time.monotonic(), peak=memory.peak())
            self.link.receive()  # the other side has finished too
            made += 1
            if made == workload.calls_to_verify:
                workload.verify(result)
            del result
            if workload.cold:
                staged.cache_clear()
                gc.collect()
            self.link.send(disturbed=self.disturbance())
