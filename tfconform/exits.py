"""The exit codes, and the error for a run that can reach no verdict."""

import sys
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    CANNOT_JUDGE = 2
    INCONCLUSIVE = 3


class CannotJudgeError(Exception):
    """Something other than a wrong answer stands in the way. The message is one line."""

    def report(self) -> Exit:
        print(f"tfconform: {self}", file=sys.stderr)
        return Exit.CANNOT_JUDGE


def shorten(message: str) -> str:
    """One line with both ends of the message: TensorFlow buries a stack trace in the middle."""
    text = " ".join(message.split())
    return text if len(text) <= 500 else f"{text[:250]} ... {text[-250:]}"


def last_line(output: str) -> str:
    """The line of a failed program's output that most often names the cause."""
    return output.strip().rpartition("\n")[2].strip()
