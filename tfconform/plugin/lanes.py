"""Give each GPU to one worker, so that our own checks never compete for a card."""

import re
from itertools import islice
from typing import Any

import joblib
import pytest
from xdist.scheduler import LoadScheduling

from tfconform.placement import HOST
from tfconform.plugin.subject import SUBJECT

_CPU_WORKERS = 4  # at most: each holds its own TensorFlow, about 1 GB
_CHUNK = 20


def _cards(config: pytest.Config) -> list[str]:
    return [device for device in config.stash[SUBJECT].devices if device != HOST]


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    if SUBJECT not in config.stash:
        return None
    on_host = min(joblib.cpu_count(), _CPU_WORKERS) * (HOST in config.stash[SUBJECT].devices)
    return int(max(on_host, len(_cards(config))))


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Any:
    """Workers on other machines have cards of their own, and share out the checks as usual."""
    local = all(re.match(r"(\d+\*)?popen", spec) for spec in config.option.tx)
    return LaneScheduling(config, log) if _cards(config) and local else None


class LaneScheduling(LoadScheduling):  # type: ignore[misc]
    """A worker takes the checks of its own cards first, then those that need none."""

    def __init__(self, config: pytest.Config, log: Any) -> None:
        super().__init__(config, log)
        cards = _cards(config)
        self.card_in_id = re.compile(rf"[\[-]({'|'.join(map(re.escape, cards))})[\]-]")
        self.free = [cards[start :: self.numnodes] for start in range(self.numnodes)]
        self.lanes: dict[Any, list[str]] = {}

    def add_node(self, node: Any) -> None:
        super().add_node(node)
        # A worker that finished left its lane free too, and must not be the one that is replaced.
        waiting = set(map(self._card, self.pending))
        self.lanes[node] = min(self.free, key=waiting.isdisjoint)
        self.free.remove(self.lanes[node])

    def remove_node(self, node: Any) -> str | None:
        self.free.append(self.lanes.pop(node))  # for the worker that replaces it
        crashed: str | None = super().remove_node(node)
        return crashed

    def schedule(self) -> None:
        super().schedule()
        for node in self.nodes:
            self.check_schedule(node)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        # A worker starts a check only once it knows the next, or that there is none.
        if node in self.node2collection and not node.shutting_down:
            if len(self.node2pending[node]) < 2:
                self._send_tests(node, _CHUNK)
            if len(self.node2pending[node]) < 2:
                node.shutdown()

    def _send_tests(self, node: Any, num: int) -> None:
        own = (index for index in self.pending if self._card(index) in self.lanes[node])
        shared = (index for index in self.pending if self._card(index) is None)
        chosen = list(islice(own, min(num, _CHUNK)))
        chosen += islice(shared, min(num, _CHUNK) - len(chosen))
        for index in chosen:
            self.pending.remove(index)
        if chosen:
            self.node2pending[node].extend(chosen)
            node.send_runtest_some(chosen)

    def _card(self, index: int) -> str | None:
        found = self.card_in_id.search(self.collection[index])
        return found and found[1]
