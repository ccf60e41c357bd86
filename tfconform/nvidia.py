"""NVIDIA cards as the driver and the PCI bus see them, which may not be as TensorFlow does."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pynvml

from tfconform.exits import CannotJudgeError

PCI_DEVICES = Path("/sys/bus/pci/devices")
_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"
_IDLE_PERCENT = 5
_SETTLE_POLLS, _POLL_SECONDS = 15, 0.1  # NVML averages over up to a second, our own work included
# The software power cap is left out: a healthy card reaches it in any large matmul.
_SLOWDOWNS = {
    0x08: "slowed by its hardware",
    0x20: "too hot",
    0x40: "too hot",
    0x80: "short of power",
}
_LOGGED_CAUSES = {
    r"Cannot dlopen some GPU|Could not find cuda drivers|Could not load dynamic library": (
        "TensorFlow cannot load CUDA or cuDNN; install tensorflow[and-cuda] or fix LD_LIBRARY_PATH"
    ),
    r"INSUFFICIENT_DRIVER|driver version is insufficient|COMPAT_NOT_SUPPORTED": (
        "the driver is too old for this build's CUDA"
    ),
    r"SYSTEM_DRIVER_MISMATCH": "the driver's kernel module and libraries differ; reboot",
    r"SYSTEM_NOT_READY": "the NVSwitch fabric manager is not running",
    r"failed call to cuInit": "CUDA fails to start; check nvidia-smi and /dev/nvidia-uvm",
    r"Ignoring visible gpu device": "TensorFlow ignores a card that is too old or too small for it",
}


class Census(NamedTuple):
    driven: int  # cards that the driver lists
    on_bus: int
    driver_error: str | None


@contextmanager
def nvml() -> Iterator[None]:
    pynvml.nvmlInit()
    try:
        yield
    finally:
        pynvml.nvmlShutdown()


def driver_version() -> str | None:
    try:
        with nvml():
            return str(pynvml.nvmlSystemGetDriverVersion())
    except pynvml.NVMLError:  # Jetson boards and some containers have CUDA without NVML
        return None


def census() -> Census:
    on_bus = sum(
        (card / "vendor").read_text().strip() == _VENDOR
        and (card / "class").read_text().startswith(_DISPLAY_CLASS)
        and (card / "driver").resolve().name != "vfio-pci"  # handed to a virtual machine
        for card in PCI_DEVICES.glob("*")
    )
    try:
        with nvml():
            return Census(pynvml.nvmlDeviceGetCount(), on_bus, None)
    except pynvml.NVMLError as error:
        return Census(0, on_bus, str(error))


def require_every_card(environment: dict[str, Any], log: str, stated: int | None) -> None:
    """Refuse a verdict on fewer GPUs than the machine has. `log` is TensorFlow's at start-up."""
    cards, seen = census(), len(environment["gpus"])
    expected = _expected(cards) if stated is None else stated
    if seen == expected or (seen > expected and stated is None):
        return
    source = f"this machine has {expected}" if stated is None else f"--expect-gpus is {stated}"
    found = f"TensorFlow sees {seen} GPU{'s' * (seen != 1)}, but {source}"
    if seen > expected:
        raise CannotJudgeError(found)
    remedy = f"--expect-gpus {seen} accepts that" if seen else "--device cpu judges the CPU alone"
    raise CannotJudgeError(f"{found}: {_likely_cause(environment, log, cards, expected)}. {remedy}")


def _mask() -> list[str] | None:
    """CUDA reads its mask up to the first entry that names no card."""
    if (mask := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return None
    return re.findall(r"[^,\s]+", re.split(r"(?:^|,)(?!\s*(?:\d|GPU-|MIG-))", mask)[0])


def _expected(cards: Census) -> int:
    """Masking some cards is a choice. Masking them all is as often a leftover."""
    handed_in = os.environ.get("NVIDIA_VISIBLE_DEVICES", "all") != "all"  # to a container
    present = cards.driven if handed_in and cards.driven else max(cards.driven, cards.on_bus)
    return min(len(mask), present) if (mask := _mask()) else present


def _likely_cause(environment: dict[str, Any], log: str, cards: Census, expected: int) -> str:
    if _mask() == []:
        return "CUDA_VISIBLE_DEVICES hides them all"
    if not environment["build"].get("is_cuda_build"):
        return "this build of TensorFlow has no CUDA, as tensorflow-cpu has none"
    if cards.driver_error:
        return (
            f"the driver does not answer ({cards.driver_error}); "
            "install or reload it, or start the container with --gpus all"
        )
    if cards.driven < expected:
        return f"the driver lists {cards.driven}; look for Xid errors in dmesg"
    logged = (cause for pattern, cause in _LOGGED_CAUSES.items() if re.search(pattern, log))
    unlogged = "CUDA_VISIBLE_DEVICES leaves some out" if _mask() else "CUDA does not offer them all"
    return next(logged, f"{unlogged}; --tf-logs shows TensorFlow's own account")


def bus_id(environment: dict[str, Any], device: str) -> str | None:
    """None for anything but an NVIDIA card. NVML numbers cards in another order than CUDA."""
    kind, _, index = device.partition(":")
    gpu = environment["gpus"][int(index)] if kind == "GPU" else {}
    return str(gpu["pci_bus_id"]) if gpu.get("driver") and gpu.get("pci_bus_id") else None


def free_bytes(bus: str) -> int:
    with nvml():
        return int(pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByPciBusId(bus)).free)


def disturbance(bus: str) -> str | None:
    """Why a timing on this card cannot be trusted. Ask while our own work is at rest."""
    try:
        with nvml():
            card = pynvml.nvmlDeviceGetHandleByPciBusId(bus)
            reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(card)
            for bit, words in _SLOWDOWNS.items():
                if reasons & bit:
                    return f"is throttled ({words})"
            for _ in range(_SETTLE_POLLS):
                if pynvml.nvmlDeviceGetUtilizationRates(card).gpu <= _IDLE_PERCENT:
                    return None
                time.sleep(_POLL_SECONDS)
            return "is busy with another job"
    except pynvml.NVMLError:  # a MIG slice or a virtual GPU does not say
        return None
