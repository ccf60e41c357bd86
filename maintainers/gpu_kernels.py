"""A pytest plugin that fails any test with an op that has no GPU kernel and is not declared.

It needs the CUDA build, whose registry lists GPU kernels even where there is no GPU:

pytest -p maintainers.gpu_kernels --mode graph --mode eager --benchmark-disable benchmarks
"""

from collections.abc import Generator, Iterable
from typing import Any

import pytest

from tfconform import placement


def has_gpu_kernel(node: Any) -> bool:
    from tensorflow.python.framework import kernels

    def allows(constraint: Any) -> bool:
        given = node.attr[constraint.name]
        return set(given.list.type or [given.type]) <= set(constraint.allowed_values.list.type)

    # An eager op reaches us already renamed for oneDNN.
    name = node.op.removeprefix("_MklNative").removeprefix("_Mkl")
    return any(
        kernel.device_type in ("GPU", "DEFAULT") and all(map(allows, kernel.constraint))
        for kernel in kernels.get_registered_kernels_for_op(name).kernel
    )


def without_gpu_kernel(graphs: Iterable[Any]) -> set[str]:
    """As traced, loop bodies included: the CPU's optimizer fuses ops that a GPU's would not."""
    from tensorflow.python.framework import dtypes

    lacking = set()
    for graph in (each.pre_optimization_graph for each in graphs):
        functions = {function.signature.name for function in graph.library.function}
        bodies = (node for function in graph.library.function for node in function.node_def)
        for node in (*graph.node, *bodies):
            if placement.is_work(node) and node.op not in functions and not has_gpu_kernel(node):
                types = {dtypes.as_dtype(a.type).name for a in node.attr.values() if a.type}
                lacking.add(f"{node.op} {' '.join(sorted(types))}")
    return lacking


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """A kernel has the same ops at every size."""

    def is_repeat(item: Any) -> bool:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        return "kernel" in params and params["size"] != params["kernel"].sizes[0]

    items[:] = [item for item in items if not is_repeat(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    import tensorflow as tf

    from tfconform.plugin.devices import declared_on_host

    assert tf.test.is_built_with_cuda(), "install `tensorflow`, since `tensorflow-cpu` lists none"
    with placement.recorded() as graphs:
        yield
    declared = declared_on_host(item)
    lacking = [op for op in without_gpu_kernel(graphs) if op.split()[0] not in declared]
    assert not lacking or item.get_closest_marker("may_fall_back"), (
        f"no GPU kernel, and not declared with on_host: {sorted(lacking)}"
    )
