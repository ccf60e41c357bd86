"""The `device` fixture, and the proof that a check's work ran there."""

from collections.abc import Generator, Iterator

import pytest

from tfconform import fresh, placement
from tfconform.plugin.judging import check_of
from tfconform.plugin.subject import SUBJECT

_MARKERS = (
    "on_host(*ops): these ops have no GPU kernel, and may run on the CPU",
    "may_fall_back: if TensorFlow runs this check on the CPU, skip it instead of failing it",
)


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_collectstart(collector: pytest.Collector) -> None:
    if isinstance(collector, pytest.Session):  # before any test module can start TensorFlow
        fresh.split_cpu(collector.config.option.logical_cpus)


def declared_on_host(item: pytest.Item) -> set[str]:
    return {op for marker in item.iter_markers("on_host") for op in marker.args}


@pytest.fixture
def device(request: pytest.FixtureRequest) -> Iterator[str]:
    """Each chosen device in turn, such as "GPU:0". The test runs inside its `tf.device` scope."""
    import tensorflow as tf

    # TF32 keeps 10 bits of a float32 on purpose. Timings keep it, since users get it.
    tf32 = request.config.stash[SUBJECT].environment["tf32"] and "benchmark" in request.fixturenames
    tf.config.experimental.enable_tensor_float_32_execution(tf32)
    with tf.device(request.param):
        yield request.param


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """A benchmark proves its own placement, outside the clock."""
    check, fixtures = check_of(item), getattr(item, "fixturenames", ())
    if (
        check.device in (None, placement.HOST)
        or "device" not in fixtures
        or "benchmark" in fixtures
    ):
        yield
        return
    with placement.recorded() as graphs:
        yield
    try:
        placement.require_on(str(check.device), graphs, declared_on_host(item), check.dtype)
    except placement.MisplacedError:
        if item.get_closest_marker("may_fall_back"):
            pytest.skip("TensorFlow runs it on the CPU instead")
        raise
