from collections.abc import Generator

import pytest

from fixtures.downloads import DataUnavailableError
from tfconform.exits import CannotJudgeError

pytest_plugins = ["tfconform.plugin"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None]:
    """Missing data says nothing about TensorFlow, so it is neither a pass nor a failure."""
    try:
        yield
    except DataUnavailableError as error:
        raise CannotJudgeError(str(error)) from None
