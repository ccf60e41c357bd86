"""What a benchmark records beside its time: memory, and traces."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import psutil
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import polymorphic_function

_PROCESS = Path("/proc/self")


class HostMemory:
    """TensorFlow keeps no account of a CPU's memory, so this is the whole process's."""

    def current(self) -> int | None:
        return int(psutil.Process().memory_info().rss)

    def reset_peak(self) -> None:
        with contextlib.suppress(OSError):
            (_PROCESS / "clear_refs").write_text("5")

    def peak(self) -> int | None:
        """Only Linux can reset a peak. Without that it would be an earlier workload's."""
        if not (_PROCESS / "clear_refs").exists():
            return None
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", (_PROCESS / "status").read_text())[0])


class DeviceMemory:
    """The allocator's own figures, which a plug-in device need not keep."""

    def __init__(self, device: str) -> None:
        self.device = device

    def current(self) -> int | None:
        return self._figure("current")

    def reset_peak(self) -> None:
        with contextlib.suppress(ValueError, tf.errors.OpError):
            tf.config.experimental.reset_memory_stats(self.device)

    def peak(self) -> int | None:
        return self._figure("peak")

    def _figure(self, name: str) -> int | None:
        try:
            return int(tf.config.experimental.get_memory_info(self.device)[name])
        except (ValueError, tf.errors.OpError):
            return None


def memory_of(device: str) -> HostMemory | DeviceMemory:
    return HostMemory() if device.startswith("CPU") else DeviceMemory(device)


@contextlib.contextmanager
def traces() -> Iterator[Callable[[], int]]:
    """Yield a count of the calls of any `tf.function`, Keras's too, that had to trace."""
    detector = polymorphic_function._FrequentTracingDetectorManager
    calls: list[None] = []  # a Mock would keep every function alive

    def count(*_: object) -> None:
        calls.append(None)

    with mock.patch.object(detector, "called_with_tracing", count):
        yield calls.__len__
