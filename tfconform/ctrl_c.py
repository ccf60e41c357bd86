"""Make Ctrl-C end a run, wherever in the code it lands."""

import signal
from typing import NoReturn

import pytest


class CtrlC:
    """A pytest plugin for a process of our own, since it takes over the signal."""

    def __init__(self) -> None:
        self.pressed = False
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # else it is ignored
            signal.signal(signal.SIGINT, self._press)

    def _press(self, *_: object) -> NoReturn:
        self.pressed = True
        raise KeyboardInterrupt

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        """A finalizer swallows the exception, and compiled code turns it into another."""
        if self.pressed:
            raise KeyboardInterrupt

    pytest_collectreport = pytest_runtest_logreport

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """It can land on an instruction that belongs to no line, which pytest fails to print."""
        excinfo.traceback = excinfo.traceback.filter(
            lambda entry: entry._rawentry.tb_lineno is not None
        )
