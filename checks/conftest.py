import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from threadpoolctl import threadpool_limits

from tfconform.placement import HOST
from tfconform.plugin.judging import check_of
from tfconform.plugin.subject import SUBJECT
from tfconform.plugin.workers import COMPILATIONS


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """oneDNN and the thread counts choose among CPU kernels, and mean nothing to a GPU."""
    items[:] = [i for i in items if not check_of(i).backend or check_of(i).device == HOST]


@pytest.fixture(scope="session", autouse=True)
def _lean_session() -> Iterator[None]:
    from reference.modes import staged

    with threadpool_limits(1):  # idle BLAS and OpenMP threads would spin on other workers' cores
        yield
    staged.cache_clear()  # TensorFlow 2.13 prints a traceback for each trace that lives until exit
    gc.collect()


@pytest.fixture(scope="session")
def runner(pytestconfig: pytest.Config) -> Iterator[Any]:
    # Not at the top: pytest loads this file before we have made sure that TensorFlow imports.
    from checks.engine.judge import Runner

    environment = pytestconfig.stash[SUBJECT].environment
    runner = Runner(environment, keep_all=pytestconfig.option.scripts is not None)
    yield runner
    runner.close()


@pytest.fixture
def judge(request: pytest.FixtureRequest, runner: Any, device: str) -> Iterator[Any]:
    from checks.engine.judge import Judge

    config, option = request.config, request.config.option
    folder = Path(option.scripts).expanduser() if option.scripts else None
    judge = Judge(check_of(request.node), runner, option.level, option.seed, folder)
    yield judge
    if judge.check.mode == "xla":
        config.stash[COMPILATIONS] = config.stash.get(COMPILATIONS, 0) + len(judge.signatures)
