"""Training on several devices, or in several processes, equals training on one."""

import numpy as np
import pytest

from checks.devices import clusters
from fixtures.oracles import networks
from tfconform import tolerance
from tfconform.plugin.judging import Compare
from tfconform.plugin.subject import SUBJECT

WIDTH, SAMPLES_A_DEVICE, STEPS = 16, 24, 5


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Splitting a lone CPU costs three more processes, so that waits for the full level."""
    chosen = metafunc.config.stash[SUBJECT].devices
    params = [
        pytest.param(group, id=kind, marks=[] if set(group) <= set(chosen) else pytest.mark.full)
        for kind, group in clusters.groups(chosen).items()
    ]
    metafunc.parametrize("devices", params)


@pytest.mark.api("tf.distribute.MirroredStrategy", "tf.distribute.MultiWorkerMirroredStrategy")
@pytest.mark.parametrize("mode", ["graph"])
@pytest.mark.parametrize("strategy", clusters.STRATEGIES)
def test_distribute(strategy: str, devices: list[str], mode: str, compare: Compare) -> None:
    if len(devices) < 2:
        pytest.skip("it needs two devices of one type")
    samples = 2 * SAMPLES_A_DEVICE * len(devices)
    _, model, (X, y) = clusters.problem(WIDTH, samples)
    layers = model.params["dense"]
    moved = networks.tanh_descent(X, y, layers, clusters.RATE, STEPS)
    with clusters.cluster(strategy, devices) as everywhere:
        replicas = everywhere(clusters.start_descent, WIDTH, samples)[0]
        everywhere(clusters.descend, STEPS)
        copies = np.concatenate(everywhere(clusters.replicas_weights))
    wanted = len(devices) if strategy == "MirroredStrategy" else 2
    compare(replicas, wanted, what="number of replicas")
    allowed = tolerance.normwise(length=STEPS)
    compare(copies, [moved] * wanted, allowed, what="weight", dtype="float32")
