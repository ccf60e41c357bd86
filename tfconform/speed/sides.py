"""Two benchmark processes, and one measurement of the same job in both.

A shared machine's speed changes from second to second. So on a CPU the two do not run one after
the other: each is stopped and continued in turn, every few milliseconds, and is charged only for
its own turns. A GPU would carry on while its process was stopped, so there they alternate rounds.
"""

import contextlib
import math
import os
import random
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from statistics import median
from typing import Any

from tfconform.exits import CannotJudgeError, last_line
from tfconform.launch import Command
from tfconform.speed.link import Link
from tfconform.speed.ratios import EXTRAS, name_of

_TURN_SECONDS = 0.008
_ROUND_SECONDS, _SECONDS_A_SIDE = 0.04, 0.2
_WARMS_ITSELF_SECONDS = 1


class UnfinishedError(Exception):
    """The benchmark failed, was skipped or crashed on one side. Arguments: the side, and why."""


class DisturbedError(Exception):
    """A card was busy or throttled."""


class Side:
    def __init__(self, name: str, command: Command) -> None:
        ours, theirs = socket.socketpair()
        self.name, self.link = name, Link(ours)
        self.busy = False  # with a benchmark
        self.owes = False  # an answer
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        with theirs:
            self.process = subprocess.Popen(
                [*command.arguments, f"--paced={theirs.fileno()}"],
                env=command.environment,
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                preexec_fn=os.setpgrp,  # if we die while it is stopped, the system hangs it up
            )

    def greeting(self) -> dict[str, Any]:
        try:
            return self.link.receive()
        except ConnectionError:
            self.process.wait()
            self.log.seek(0)
            cause = last_line(self.log.read()).removeprefix("tfconform: ")
            raise CannotJudgeError(f"the {self.name} side did not start: {cause}") from None

    def send(self, **message: Any) -> None:
        self.busy = self.owes = True
        with contextlib.suppress(ConnectionError):  # `receive` will tell
            self.link.send(**message)

    def receive(self) -> dict[str, Any]:
        self.owes = False
        try:
            message = self.link.receive()
        except ConnectionError:
            message = {"outcome": "crashed", "message": f"exit status {self.process.wait()}"}
        if "outcome" in message:
            self.busy = False
            raise UnfinishedError(self, f"{message['outcome']}: {message['message']}")
        return message

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def finish(self) -> None:
        """Lead it out of the benchmark, from wherever it stands."""
        self.signal(signal.SIGCONT)
        with contextlib.suppress(UnfinishedError):
            while self.busy:
                if not self.owes:
                    self.send(calls=0)
                self.receive()

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()
        self.link.close()
        self.log.close()


def measure(sides: Sequence[Side], id_: str, rng: random.Random) -> tuple[str, dict[str, float]]:
    """The benchmark's name, and for each metric the logarithm of the second side over the first."""
    ready = _ask(sides, run=id_)[0]
    in_turns = ready["benchmark"]["extra_info"]["device"].startswith("CPU")
    firsts, peaks = _round(sides, 1, in_turns, rng)
    rounds = [firsts] if ready["cold"] and min(firsts) > _WARMS_ITSELF_SECONDS else []
    calls, made = 1, 1
    while made < ready["fewest"] or sum(map(min, rounds)) < _SECONDS_A_SIDE:
        seconds = _round(sides, calls, in_turns, rng)[0]
        made += 1
        if min(seconds) < _ROUND_SECONDS / 3 and not ready["cold"]:
            calls = math.ceil(calls * _ROUND_SECONDS / min(seconds))
        else:
            rounds.append(seconds)
    logs = {"time": median(math.log(new / base) for base, new in rounds)}
    for metric, pair in {"first call": firsts, "memory": peaks}.items():
        if all(pair) and rounds[0] is not pair:  # a floor, so that small ones cannot count
            logs[metric] = math.log(
                max(pair[1], EXTRAS[metric][2]) / max(pair[0], EXTRAS[metric][2])
            )
    return name_of(ready["benchmark"]), logs


def _ask(sides: Sequence[Side], **message: Any) -> list[dict[str, Any]]:
    for side in sides:
        side.send(**message)
    return [side.receive() for side in sides]


def _round(
    sides: Sequence[Side], calls: int, in_turns: bool, rng: random.Random
) -> tuple[list[float], list[float]]:
    """Each side's time and peak memory."""
    turns: dict[Side, list[tuple[float, float]]] = {side: [] for side in sides}
    answers: dict[Side, dict[str, Any]] = {}
    for side in sides:
        side.signal(signal.SIGSTOP)
        side.send(calls=calls)
    while running := [side for side in sides if side not in answers]:
        for side in rng.sample(running, len(running)):
            start = time.monotonic()
            side.signal(signal.SIGCONT)
            turn = _TURN_SECONDS if in_turns and not answers else None
            if select.select([side.link], [], [], turn)[0]:
                answers[side] = side.receive()
            side.signal(signal.SIGSTOP)
            turns[side].append((start, time.monotonic()))
    for side in sides:
        side.signal(signal.SIGCONT)
    for answer in _ask(sides, calls=calls):
        if answer["disturbed"]:
            raise DisturbedError(answer["disturbed"])

    def charged(side: Side) -> float:
        start, end = answers[side]["start"], answers[side]["end"]
        return max(1e-9, sum(max(0, min(end, to) - max(start, since)) for since, to in turns[side]))

    return list(map(charged, sides)), [answers[side]["peak"] for side in sides]
