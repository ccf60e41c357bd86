"""What a benchmark records beside its time: memory, traces, and the machine's own speed."""

import contextlib
import ctypes
import hashlib
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import joblib
import psutil
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import polymorphic_function

_PROCESS = Path("/proc/self")
_CORES, _BALLAST = joblib.cpu_count(), b"\1" * 2**21
_POOL = ThreadPoolExecutor(_CORES)


class HostMemory:
    """TensorFlow keeps no account of a CPU's memory, so this is the whole process's."""

    def current(self) -> int | None:
        return int(psutil.Process().memory_info().rss)

    def reset_peak(self) -> None:
        with contextlib.suppress(AttributeError, OSError, TypeError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)  # or what earlier workloads freed would count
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


def yardstick() -> float:
    """How fast the machine is now: fixed work on every core, in no library under test."""
    start = time.perf_counter()
    list(_POOL.map(hashlib.blake2b, [_BALLAST] * 2 * _CORES))
    return time.perf_counter() - start


@contextlib.contextmanager
def traces() -> Iterator[Callable[[], int]]:
    """Yield a count of the calls of any `tf.function`, Keras's too, that had to trace."""
    detector = polymorphic_function._FrequentTracingDetectorManager
    calls: list[None] = []  # a Mock would keep every function alive

    def count(*_: object) -> None:
        calls.append(None)

    with mock.patch.object(detector, "called_with_tracing", count):
        yield calls.__len__
