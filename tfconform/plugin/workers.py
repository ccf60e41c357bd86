"""Replace a worker before XLA exhausts it.

XLA never frees a compilation. A few thousand use up Linux's memory maps, and TensorFlow then
crashes in an innocent check.
"""

import os
from typing import Any

import pytest

COMPILATIONS = pytest.StashKey[int]()
RESCHEDULED = "rescheduled"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tfconform_worker_compilations", "replace a worker after these", "int", 1000)


def is_spent(config: pytest.Config) -> bool:
    limit: int = config.getini("tfconform_worker_compilations")
    return hasattr(config, "workerinput") and config.stash.get(COMPILATIONS, 0) >= limit


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> None:
    """xdist replaces only a worker that dies. This one's last report gave notice."""
    if is_spent(item.config):
        os._exit(0)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if getattr(report, "worker_spent", False) and hasattr(report, "node"):
        report.node.tfconform_spent = True


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem: str, report: Any, sched: Any) -> None:
    if getattr(report.node, "tfconform_spent", False):
        report.outcome = RESCHEDULED
        sched.mark_test_pending(crashitem)


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    return ("", "", "") if str(report.outcome) == RESCHEDULED else None
