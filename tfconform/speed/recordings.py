"""Record identical code for `calibrate`: live pairs of processes, and plain benchmark runs."""

import math
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

import joblib
import msgspec

from tfconform import launch, results, stored
from tfconform.exits import CannotJudgeError
from tfconform.speed import live
from tfconform.speed.settling import Pair

# Busy in bursts, as a neighbour's job is. It leaves with us.
_NEIGHBOUR = """
import os, random, time
parent = os.getppid()
while os.getppid() == parent:
    until = time.monotonic() + random.expovariate(1)
    while time.monotonic() < until: bytes(2**22).count(1)
    time.sleep(random.expovariate(1))
"""


class _PairFile(msgspec.Struct):
    pair: Pair
    format: Literal[1] = 1


@contextmanager
def neighbours() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(math.ceil(joblib.cpu_count() / 2)):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", _NEIGHBOUR])).kill
            )
        yield


def add_pairs(folder: Path, count: int, command: launch.Command, scratch: Path) -> None:
    session = live.Session([command] * 2, scratch)
    for number in range(count):
        print(f"Recording pair {number + 1} of {count}...", file=sys.stderr)
        path = _new_file(folder / "pairs")
        recorded = _PairFile(session.one_pair(set(session.names.values()), math.inf))
        results.write_text(path, msgspec.json.encode(recorded).decode())


def add_runs(folder: Path, count: int, python: str | None, arguments: list[str]) -> None:
    for _ in range(count):
        launch.measured("bench", python, arguments, _new_file(folder / "runs"))


def _new_file(folder: Path) -> Path:
    results.require_folder(folder)
    return results.new_name_in(folder)


def load(folder: Path) -> tuple[list[Pair], list[stored.Run]]:
    def pair(path: Path) -> Pair:
        try:
            return msgspec.json.decode(path.read_bytes(), type=_PairFile).pair
        except (msgspec.DecodeError, OSError, UnicodeError) as error:
            raise CannotJudgeError(f"{path} is not a recording of this release: {error}") from None

    pairs, runs = (sorted((folder / kind).glob("[!.]*.json")) for kind in ("pairs", "runs"))
    return list(map(pair, pairs)), stored.load_all(runs)
