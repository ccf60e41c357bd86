"""tf.distribute's strategies, each started in processes of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import portpicker
import tensorflow as tf

from reference.distributed import replicated_descent
from reference.objective import Batch, Model
from reference.perceptron import Perceptron
from reference.tensors import Array, to_arrays
from tfconform.fresh import FreshProcess, split_cpu

STRATEGIES = ("MirroredStrategy", "MultiWorkerMirroredStrategy")
RATE = 0.1
_HANG_SECONDS = 300
_state: dict[str, Any] = {}  # of a process in the cluster


def groups(devices: Sequence[str]) -> dict[str, list[str]]:
    """The devices that can share work, by type. A lone CPU is split in two."""
    by_type: dict[str, list[str]] = {}
    for device in devices:
        by_type.setdefault(device.partition(":")[0], []).append(device)
    if len(by_type.get("CPU", [])) == 1:
        by_type["CPU"] = ["CPU:0", "CPU:1"]
    return by_type


@contextmanager
def cluster(strategy: str, devices: Sequence[str]) -> Iterator[Callable[..., list[Any]]]:
    """Yield a function that makes the same call in every process, and lists their answers."""
    variables: list[dict[str, str]] = [{}]
    if strategy == "MultiWorkerMirroredStrategy":
        workers = {"worker": [f"localhost:{portpicker.pick_unused_port()}" for _ in range(2)]}
        tasks = ({"cluster": workers, "task": {"type": "worker", "index": i}} for i in range(2))
        # gRPC would send even localhost through a proxy.
        variables = [{"TF_CONFIG": json.dumps(t), "no_grpc_proxy": "localhost"} for t in tasks]
    with ExitStack() as stack:
        processes = [stack.enter_context(FreshProcess(each)) for each in variables]

        def everywhere(function: Callable[..., Any], *arguments: Any) -> list[Any]:
            calls = [process.submit(function, *arguments) for process in processes]
            return [call.result(_HANG_SECONDS) for call in calls]

        everywhere(_join, strategy, devices)
        yield everywhere


def _join(strategy: str, devices: Sequence[str]) -> None:
    kind = devices[0].partition(":")[0]
    if strategy == "MirroredStrategy":
        split_cpu(1 + max(int(d.partition(":")[2]) for d in devices) if kind == "CPU" else 1)
        _state["strategy"] = tf.distribute.MirroredStrategy(list(devices))
        return
    task = tf.distribute.cluster_resolver.TFConfigClusterResolver().task_id
    index = int(devices[task].partition(":")[2])
    own = [] if kind == "CPU" else [tf.config.list_physical_devices(kind)[index]]
    tf.config.set_visible_devices([*tf.config.list_physical_devices("CPU"), *own])
    _state["strategy"] = tf.distribute.MultiWorkerMirroredStrategy()


def problem(width: int, samples: int) -> tuple[Perceptron, Model, Batch]:
    rng, network = np.random.default_rng(0), Perceptron(hidden=(width,), activation="tanh")
    model = tf.nest.map_structure(np.float32, network.initial(rng, np.ones(width), 10))
    X = rng.standard_normal((samples, width), np.float32)
    return network, model, (X, rng.integers(10, size=samples, dtype=np.int32))


def start_descent(width: int, samples: int) -> int:
    """Return the number of replicas."""
    strategy = _state["strategy"]
    _state["step"], _state["params"] = replicated_descent(strategy, *problem(width, samples), RATE)
    return int(strategy.num_replicas_in_sync)


def descend(steps: int) -> None:
    for _ in range(steps):
        _state["step"]()
    float(_state["params"]["dense"][-1][1].read_value()[0])  # wait; a cluster cannot sync_devices


def replicas_weights() -> list[Array]:
    """The first layer's, from each replica of this process."""
    copies = _state["strategy"].experimental_local_results(_state["params"]["dense"][0][0])
    return list(to_arrays([copy.read_value() for copy in copies]))


def start_all_reduce(size: int) -> int:
    """Replica r contributes r + 1 everywhere. Return the number of replicas."""
    strategy = _state["strategy"]

    def summed(x: tf.Tensor) -> tf.Tensor:
        return tf.distribute.get_replica_context().all_reduce("sum", tf.identity(x))

    def contribution() -> tf.Tensor:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return tf.fill([size], tf.cast(replica + 1, tf.float32))

    values = strategy.run(contribution)
    reduce = tf.function(lambda values: strategy.run(summed, (values,)), autograph=False)
    _state["reduce"] = lambda: strategy.experimental_local_results(reduce(values))
    return int(strategy.num_replicas_in_sync)


def all_reduce() -> list[float]:
    """Both ends of each replica's sum."""
    return [float(total[end]) for total in _state["reduce"]() for end in (0, -1)]
