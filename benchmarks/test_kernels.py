"""Each kernel at each size, on every device in the same mode."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import psutil
import pytest
import tensorflow as tf

from benchmarks.kernels import KERNELS, REVISION, Kernel
from benchmarks.timing import Measure, Workload
from reference.modes import staged
from tfconform import comparison, nvidia, tolerance
from tfconform.plugin.subject import SUBJECT

# How many of a kernel's sizes a level times: on a CPU, and on anything else.
_RUNGS = {"quick": (3, 4), "full": (4, 6)}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.option
    modes = option.mode or ["graph", "xla"][: 2 if option.level == "full" else 1]

    def cases() -> Iterator[Any]:
        for kernel in KERNELS:
            for mode in [kernel.own_mode] if kernel.own_mode else modes:
                for rung, size in enumerate(kernel.sizes):
                    for device in metafunc.config.stash[SUBJECT].devices:
                        if rung < _RUNGS[option.level][not device.startswith("CPU")]:
                            name = f"{kernel.name}-{size}-{mode}-{device}"
                            yield pytest.param(kernel, size, mode, device, id=name)

    metafunc.parametrize(("kernel", "size", "mode", "device"), list(cases()), indirect=["device"])


@pytest.mark.own_modes
@pytest.mark.own_devices
def test_kernel(kernel: Kernel, size: int, mode: str, device: str, measure: Measure) -> None:
    if kernel.memory(size) > _room(measure):
        pytest.skip("it does not fit in the device's free memory")
    inputs = kernel.inputs(size)
    function = kernel.function if kernel.own_mode else staged(kernel.function, mode)
    rounded = kernel.products and tf.config.experimental.tensor_float_32_execution_enabled()
    allowed = tolerance.normwise(length=kernel.length(size))
    if rounded and not device.startswith("CPU"):
        allowed = tolerance.tf32(length=kernel.length(size), products=kernel.products)
    counts = {"GFLOP/s": kernel.flops, "GB/s": kernel.traffic}
    workload = Workload(
        group=f"{kernel.name}/{size}",
        revision=REVISION,
        run=partial(function, *inputs),
        verify=lambda out: {"margin": comparison.margin(*kernel.spot(out, *inputs), allowed)},
        traces=kernel.name == "tracing",
        work=next(((count(size), unit) for unit, count in counts.items() if count), None),
        facts={"size": size},
    )
    measure.time(workload, mode)


def _room(measure: Measure) -> float:
    """Running out on a GPU fails one workload. On the host, the kernel would kill the run."""
    if measure.device.startswith("CPU"):
        return float(psutil.virtual_memory().available)
    if measure.bus is None:
        return float("inf")
    return _free_at_first(measure.bus)


# TensorFlow never gives memory back to the driver, but does reuse it.
_free_at_first = cache(nvidia.free_bytes)
