"""A benchmark process that `compare` paces."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
from typing import Any

from tfconform.exits import CannotJudgeError, last_line
from tfconform.launch import Command
from tfconform.speed.link import Link

# Whether glibc hands freed memory back, to be faulted in again, and whether huge pages are free,
# is each process's own luck. It can move a time by 30%, so here neither happens.
_STEADY_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TOP_PAD_": str(2**26),
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "NUMPY_MADVISE_HUGEPAGE": "0",
}


class UnfinishedError(Exception):
    """The benchmark failed, was skipped or crashed on one side. Arguments: the side, and why."""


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
                env=_STEADY_MEMORY | command.environment,
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                preexec_fn=os.setpgrp,  # if we die while it is stopped, the system hangs it up
            )

    @property
    def ended(self) -> bool:
        return self.process.poll() is not None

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
            if message["outcome"] != "passed":
                raise UnfinishedError(self, f"{message['outcome']}: {message['message']}")
        return message

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def conclude(self) -> None:
        self.send()
        self.receive()

    def finish(self) -> None:
        """Lead it out of the benchmark, from wherever it stands."""
        self.signal(signal.SIGCONT)
        with contextlib.suppress(UnfinishedError):
            while self.busy:
                if not self.owes:
                    self.send()
                self.receive()

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()
        self.link.close()
        self.log.close()
