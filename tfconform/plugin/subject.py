"""The install under test, and the devices chosen in it."""

from collections.abc import Sequence
from typing import NamedTuple

import pytest

from tfconform.environment import Environment
from tfconform.exits import CannotJudgeError
from tfconform.ledger import Ledger


class Subject(NamedTuple):
    environment: Environment
    devices: list[str]


SUBJECT = pytest.StashKey[Subject]()
LEDGER = pytest.StashKey[Ledger]()


def _names(wanted: Sequence[str] | None) -> dict[str, str]:
    """TensorFlow's spelling of each device asked for, and the user's."""
    listed = (given for names in wanted or [] for given in names.split(","))
    return {given.strip().upper().lstrip("/").removeprefix("DEVICE:"): given for given in listed}


def wants_every_gpu(wanted: Sequence[str] | None) -> bool:
    return not wanted or "GPU" in _names(wanted)


def select_devices(visible: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """`gpu` means every GPU; `gpu:1`, `/GPU:1` and `/device:GPU:1` mean the second."""
    chosen: set[str] = set()
    for name, given in _names(wanted).items():
        matches = {device for device in visible if name in (device, device.partition(":")[0])}
        if not matches:
            raise CannotJudgeError(f"no device {given!r}; TensorFlow sees {', '.join(visible)}")
        chosen |= matches
    return [device for device in visible if device in chosen or not wanted]
