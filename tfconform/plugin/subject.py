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


def select_devices(visible: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """`gpu` means every GPU; `gpu:1`, `/GPU:1` and `/device:GPU:1` mean the second."""
    chosen: set[str] = set()
    for given in (name for names in wanted or [] for name in names.split(",")):
        name = given.strip().upper().lstrip("/").removeprefix("DEVICE:")
        matches = {device for device in visible if name in (device, device.partition(":")[0])}
        if not matches:
            raise CannotJudgeError(f"no device {given!r}; TensorFlow sees {', '.join(visible)}")
        chosen |= matches
    return [device for device in visible if device in chosen or not wanted]
