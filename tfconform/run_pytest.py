"""Run pytest, and translate its usage errors and exit status into ours."""

import sys
from collections.abc import Generator

import pytest

from tfconform.ctrl_c import CtrlC
from tfconform.exits import CannotJudgeError, Exit


class _ShortUsage:
    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, pytest.Config, pytest.Config]:
        try:
            return (yield)
        except pytest.UsageError as error:  # the cause is buried in a paragraph of usage
            cause = str(error).rpartition("error: ")[2]
            raise CannotJudgeError(cause.partition("\n")[0]) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self) -> Generator[None, int, int]:
        try:
            status = yield
        except pytest.UsageError as error:
            cause = str(error.args[0]).partition("\n")[0]
            if cause.startswith("not found"):
                cause = "no check has that id at this level; --collect-only -q lists them"
            raise CannotJudgeError(cause) from None
        # pytest has codes of its own from 2 up.
        return status if isinstance(status, Exit) or status in (0, 1) else Exit.CANNOT_JUDGE


def main(arguments: list[str]) -> int:
    try:
        status = pytest.main(arguments, plugins=[_ShortUsage(), CtrlC()])
    except CannotJudgeError as error:
        return error.report()
    except KeyboardInterrupt:
        return CannotJudgeError("interrupted").report()
    return Exit.CANNOT_JUDGE if status == pytest.ExitCode.USAGE_ERROR else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
