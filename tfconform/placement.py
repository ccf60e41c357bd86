"""See where TensorFlow really ran each op.

Soft placement moves an op to the CPU without a word, and a function's output says nothing of where
its inner ops ran. The graphs that the runtime hands to each device do. An eager op gets such a
graph too. An XLA program gets none, and cannot be split between devices.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

HOST = "CPU:0"
# These move or describe data, and compute nothing.
_PLUMBING = re.compile(
    "Const|Enter|Exit|Identity|Merge|NextIteration|Rank|Reshape|ShapeN?|Size|Switch"
    "|_(Device)?(Arg|Retval)|_EagerConst|_(Host)?(Recv|Send)"
)


class MisplacedError(AssertionError):
    """Work that was meant for one device ran on another."""


@contextmanager
def recorded() -> Iterator[list[Any]]:
    """Once the block ends, the list holds the `FunctionGraphs` of all that ran in it."""
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.eager import context

    graphs: list[Any] = []
    context.enable_graph_collection()
    pywrap_tfe.TFE_ContextClearCaches(context.context()._handle)  # a cached kernel reports nothing
    try:
        yield graphs
        graphs += context.export_run_metadata().function_graphs
    finally:
        context.disable_graph_collection()


def is_work(node: Any, dtype: str | None = None) -> bool:
    """On real numbers, or `dtype`. Shapes, strings and tf.data stay on the host by design."""
    import tensorflow as tf

    types = [tf.as_dtype(attribute.type) for attribute in node.attr.values() if attribute.type]
    counted = any(each.is_floating or each.is_complex or each.name == dtype for each in types)
    return counted and not _PLUMBING.fullmatch(node.op)


def require_on(
    device: str, graphs: Sequence[Any], declared: Collection[str], dtype: str | None = None
) -> None:
    """Raise if any work but the `declared` ops ran elsewhere."""
    strays = {
        f"{node.op} ran on {node.device.rpartition('device:')[2]}"
        for function in graphs
        for partition in function.partition_graphs
        for node in partition.node
        if not node.device.endswith(f":{device}") and node.op not in declared
        if is_work(node, dtype)
    }
    if strays:
        raise MisplacedError(f"{', '.join(sorted(strays))}, and not on {device}")
