"""The exit codes, and the error for a run that can reach no verdict."""

import os
import re
import sys
from collections.abc import Iterable
from enum import IntEnum

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    CANNOT_JUDGE = 2
    INCONCLUSIVE = 3


class CannotJudgeError(Exception):
    """Something other than a wrong answer stands in the way. The message is one line."""

    def report(self) -> Exit:
        print(
            f"tfconform: {printable(self)}",
            file=sys.stdout if os.environ.get("TFCONFORM_ERRORS_TO_STDOUT") else sys.stderr,
        )
        return Exit.CANNOT_JUDGE


class NothingSelectedError(CannotJudgeError):
    pass


def worst(statuses: Iterable[Exit]) -> Exit:
    order = [Exit.OK, Exit.INCONCLUSIVE, Exit.CANNOT_JUDGE, Exit.FAILED]
    return max(statuses, key=order.index, default=Exit.OK)


def shorten(message: str) -> str:
    """One line with both ends of the message: TensorFlow buries a stack trace in the middle."""
    text = " ".join(message.split())
    return text if len(text) <= 500 else f"{text[:250]} ... {text[-250:]}"


def printable(text: object) -> str:
    """An id or a message must not steer the terminal, or break an XML file."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text))


def last_line(output: str) -> str:
    """The line of a failed program's output that most often names the cause."""
    return output.strip().rpartition("\n")[2].strip()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
