"""Under `compare`, run whichever benchmark it names next, and nothing else."""

import argparse
import socket

import pytest

from tfconform.plugin.judging import check_of
from tfconform.plugin.subject import SUBJECT
from tfconform.speed.link import Link

LINK = pytest.StashKey[Link]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--paced", type=int, help=argparse.SUPPRESS)  # a socket's file descriptor
    parser.addoption("--kept", help=argparse.SUPPRESS)  # a folder that this side's processes share


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config = session.config
    if config.option.paced is None or session.testsfailed:
        return None
    link = config.stash[LINK] = Link(socket.socket(fileno=config.option.paced))
    items = {item.nodeid: item for item in session.items}
    link.send(ids=list(items), environment=config.stash[SUBJECT].environment)
    while item := items.get(link.receive()["run"]):
        config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        link.send(outcome=check_of(item).outcome, message=check_of(item).message)
    return True
