"""All-reduce bandwidth, and how a training step scales with the number of devices."""

from typing import Any

import numpy as np
import pytest

from benchmarks.timing import Measure, Workload
from checks.devices import clusters
from fixtures.oracles import networks
from tfconform import comparison, tolerance
from tfconform.plugin.subject import SUBJECT

REVISION = 1
REDUCED_FLOATS = 2**22
WIDTH, SAMPLES = 1024, 1680  # which any number of devices up to eight divides

pytestmark = pytest.mark.parametrize("mode", ["graph"])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Timing a lone CPU against its own halves would say nothing."""
    chosen, cases = metafunc.config.stash[SUBJECT].devices, []
    for devices in clusters.groups(chosen).values():
        if len(devices) > 1 and set(devices) <= set(chosen):
            fewest = 2 if "all_reduce" in metafunc.definition.name else 1
            counts = sorted({n for n in (1, 2, 4, len(devices)) if fewest <= n <= len(devices)})
            cases += [("MirroredStrategy", devices[:count]) for count in counts]
            cases.append(("MultiWorkerMirroredStrategy", devices[:2]))
    params = [pytest.param(*case, id=f"{case[0]}-{'+'.join(case[1])}") for case in cases]
    lone = pytest.param("", [], id="none", marks=pytest.mark.skip("it needs two devices of a type"))
    metafunc.parametrize(("strategy", "devices"), params or [lone])


def workload(job: str, strategy: str, devices: list[str], **rest: Any) -> Workload:
    how = "mirrored" if strategy == "MirroredStrategy" else "multi_worker"
    facts = {"devices": devices, "device": devices[0].partition(":")[0]}
    return Workload(group=f"{job}/{how}/{len(devices)}", revision=REVISION, facts=facts, **rest)


def test_all_reduce(strategy: str, devices: list[str], mode: str, measure: Measure) -> None:
    with clusters.cluster(strategy, devices) as everywhere:
        replicas = everywhere(clusters.start_all_reduce, REDUCED_FLOATS)[0]

        def verify(ends: list[list[float]]) -> dict[str, Any]:
            expected = np.full(2 * len(devices), replicas * (replicas + 1) / 2)
            return {"margin": comparison.margin(np.ravel(ends), expected, tolerance.exact)}

        # What crosses each link in a ring: NCCL's "bus bandwidth".
        traffic = 4 * REDUCED_FLOATS * 2 * (replicas - 1) / replicas, "GB/s"
        run = lambda: everywhere(clusters.all_reduce)  # noqa: E731
        timed = workload("all_reduce", strategy, devices, run=run, verify=verify, work=traffic)
        measure.time(timed, mode)


def test_scaling(strategy: str, devices: list[str], mode: str, measure: Measure) -> None:
    """The same batch, shared among more devices."""
    samples = SAMPLES - SAMPLES % len(devices)
    _, model, (X, y) = clusters.problem(WIDTH, samples)
    with clusters.cluster(strategy, devices) as everywhere:
        everywhere(clusters.start_descent, WIDTH, samples)

        def verify(_: object) -> dict[str, Any]:
            moved = networks.tanh_descent(X, y, model.params["dense"], clusters.RATE, 1)
            copies = np.concatenate(everywhere(clusters.replicas_weights))
            return {
                "margin": comparison.margin(copies, [moved] * len(devices), tolerance.normwise())
            }

        flops = 4 * samples * WIDTH**2, "GFLOP/s"
        run = lambda: everywhere(clusters.descend, 1)  # noqa: E731
        timed = workload("scaling", strategy, devices, run=run, verify=verify, work=flops)
        measure.time(timed, mode)
