"""Time a job, then verify its result."""

import gc
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from benchmarks.jobs import Job
from reference.modes import staged
from tfconform.comparison import WrongAnswerError
from tfconform.exits import CannotJudgeError
from tfconform.verdict import figure


class Measure:
    def __init__(self, benchmark: Any, rounds: int, device: str) -> None:
        self.benchmark, self.rounds, self.device = benchmark, rounds, device

    def __call__(
        self,
        job: Job,
        fit: Callable[[], Any],
        *,
        implementation: str = "reference",
        mode: str | None = None,
    ) -> None:
        def prepare() -> None:
            if not job.warm:
                staged.cache_clear()
            gc.collect()

        def run() -> Any:
            model = fit()
            tf.test.experimental.sync_devices()  # ops return before they finish
            return model

        self.benchmark.group = job.group
        # The untimed round pays for what happens once a process, such as starting thread pools.
        model = self.benchmark.pedantic(run, setup=prepare, rounds=self.rounds, warmup_rounds=1)
        error = job.error(model)
        self.benchmark.extra_info.update(
            implementation=implementation,
            device=self.device,
            mode=mode,
            revision=job.revision,
            quantity=job.quantity,
            quality=error,
            target=job.limit,
            ratio_wanted=job.ratio_wanted,
        )
        if not error < job.limit:
            self.benchmark.has_error = True  # keeps the time out of the results
            limit, got = (figure(job.quantity, value) for value in (job.limit, error))
            raise WrongAnswerError(f"{job.quantity}: expected under {limit}, got {got}")


def least_effort(job: Job, fit: Callable[[int], Any], efforts: range) -> int:
    """Find, untimed, the fewest epochs or iterations with which a peer meets the job's limit.

    Stopping it with hindsight, on the test set, is an advantage that the reference does not get.
    """
    for effort in efforts:
        if job.error(fit(effort)) < job.limit:
            return effort
    raise CannotJudgeError(f"a peer did not reach the limit of {job.group} in {efforts[-1]} epochs")
