from pathlib import Path
from typing import Any, NamedTuple

import pytest

from tfconform import nvidia
from tfconform.placement import HOST
from tfconform.plugin.devices import declared_on_host
from tfconform.plugin.paced import LINK
from tfconform.plugin.subject import SUBJECT


@pytest.fixture
def measure(benchmark: Any, pacer: Any, request: pytest.FixtureRequest) -> Any:
    """A benchmark that does not ask for `device` runs on the CPU."""
    # Not at the top: pytest loads this file before we have made sure that TensorFlow imports.
    from benchmarks.paced import PacedMeasure
    from benchmarks.timing import Measure

    device = request.getfixturevalue("device") if "device" in request.fixturenames else HOST
    bus = nvidia.bus_id(request.config.stash[SUBJECT].environment, device)
    settings = benchmark, pacer, device, declared_on_host(request.node), bus
    link = request.config.stash.get(LINK, None)
    return PacedMeasure(*settings, link=link) if link else Measure(*settings)


class Corpus(NamedTuple):
    path: Path
    facts: dict[str, Any]


@pytest.fixture
def corpus(pytestconfig: pytest.Config) -> Corpus:
    """The ratio wanted is for millions of words: on gensim's small corpus, compiling is half."""
    from fixtures import words

    given = pytestconfig.option.corpus
    path = Path(given or words.STEMMED)
    return Corpus(
        path, {"data_bytes": path.stat().st_size} | ({} if given else {"ratio_wanted": None})
    )
