"""Run functions in a new process: TensorFlow fixes its devices, threads and oneDNN at start-up."""

import multiprocessing
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor

from tfconform.processes import kept_until_exit


class FreshProcess(ProcessPoolExecutor):
    """One process, with `variables` set (or unset, by None). Shutting down ends a hung call."""

    def __init__(self, variables: Mapping[str, str | None] | None = None) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), _start, (variables or {},))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for process in list((self._processes or {}).values()):
            process.kill()
        super().shutdown(wait, cancel_futures=cancel_futures)


def split_cpu(count: int) -> None:
    """Show the CPU as `count` devices. Nothing may have run in this process yet."""
    if count > 1:
        import tensorflow as tf

        parts = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)


def _start(variables: Mapping[str, str | None]) -> None:
    def leave_with_parent() -> None:  # which may crash, or be replaced, without stopping us
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    for name, value in variables.items():
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3":  # which some start-up messages ignore
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    with kept_until_exit():
        import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(False)
