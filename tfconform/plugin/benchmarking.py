"""Fit pytest-benchmark to our rules: no host name in its files, and no timing under xdist."""

from dataclasses import dataclass
from typing import Any

import pytest

from tfconform import results
from tfconform.exits import CannotJudgeError
from tfconform.plugin.subject import SUBJECT

_CHEAP_SECONDS, _MOST_ROUNDS = 0.25, 40


@dataclass(frozen=True)
class Pacer:
    """Decides how many rounds a benchmark gets: `usual`, fewer to fit `seconds`, more if cheap."""

    usual: int
    seconds: float

    def rounds(self, estimate: float) -> int:
        cheap = min(int(_CHEAP_SECONDS / estimate), _MOST_ROUNDS)
        return max(min(int(self.seconds / estimate), self.usual), cheap, 1)


@pytest.fixture
def pacer(pytestconfig: pytest.Config) -> Pacer:
    if pytestconfig.option.level == "full":
        return Pacer(15, 30)
    return Pacer(5, 8 if pytestconfig.option.peers else 2)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_benchmark_generate_machine_info(config: pytest.Config) -> dict[str, Any]:
    return dict(config.stash[SUBJECT].environment)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_benchmark_generate_commit_info() -> dict[str, Any]:
    """The default describes whichever repository the user happens to be standing in."""
    return {}


def pytest_runtest_setup(item: pytest.Item) -> None:
    if "benchmark" in getattr(item, "fixturenames", ()) and hasattr(item.config, "workerinput"):
        raise CannotJudgeError("benchmarks cannot share the machine with other workers; drop -n")


def document(config: pytest.Config) -> dict[str, Any]:
    """This run's timings in pytest-benchmark's own format, raw samples included."""
    session = config.pluginmanager.getplugin("pytest-benchmark")
    timings: dict[str, Any] = config.hook.pytest_benchmark_generate_json(
        config=config,
        benchmarks=[benchmark for benchmark in getattr(session, "benchmarks", []) if benchmark],
        include_data=True,
        machine_info=config.stash[SUBJECT].environment,
        commit_info={},
    )
    return {"format": results.FORMAT, **timings}
