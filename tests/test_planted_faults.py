"""The suite can fail: subtle faults planted in ops drawn by seed are caught at the quick level."""

import ast
import random
from functools import reduce

import numpy as np
import pytest
import tensorflow as tf

from checks.engine import matrix
from checks.engine.judge import Judge, Runner
from checks.ops.table import OPS
from tfconform.comparison import WrongAnswersError
from tfconform.plugin.subject import LEDGER, SUBJECT
from tfconform.results import Check

DRAWN = 10
# Entries that are a single call, so that wrapping the function plants exactly one fault.
SINGLE = [op for op in OPS if len(op.api) == 1 and op.code.startswith(op.api[0]) and op.stages == 1]
REAL = [op for op in SINGLE if op.gradient and op.dtypes[0] == "float32" and op.args]
REAL = [op for op in REAL if any(arg.watched for arg in op.args.values())]


def keywords(op):
    call = ast.parse(op.code, mode="eval").body
    given = getattr(call, "keywords", [])
    return [k.arg for k in given if ast.unparse(k.value) != "False"]  # False is the default


def on_floats(spoil):
    def plant(function, op):
        def faulty(*args, **options):
            return tf.nest.map_structure(
                lambda y: spoil(y, args) if y.dtype.is_floating or y.dtype.is_complex else y,
                function(*args, **options),
            )

        return faulty

    return plant


@on_floats
def relative_error(y, args):
    return y * (1 + 1e-4)


@on_floats
def wrong_gradient(y, args):
    return tf.custom_gradient(lambda y: (y, lambda dy: tf.convert_to_tensor(dy) * 1.001))(y)


@on_floats
def wrong_when_large(y, args):
    sizes = [arg.shape.num_elements() for arg in tf.nest.flatten(args) if tf.is_tensor(arg)]
    return y * 1.001 if max(sizes, default=0) > 2**16 else y


def ignored_option(function, op):
    ignored = keywords(op)[0]
    return lambda *args, **options: function(
        *args, **{name: value for name, value in options.items() if name != ignored}
    )


def wrong_tie(function, op):
    def last_of_equals(x, axis, *rest):
        return x.shape[axis] - 1 - function(tf.reverse(x, [axis]), axis, *rest)

    def half_up(x):
        return tf.where(x - tf.floor(x) == 0.5, tf.math.ceil(x), function(x))

    def other_side(edges, x, side):
        return function(edges, x, {"left": "right", "right": "left"}[side])

    return {"arg": last_of_equals, "rou": half_up, "sea": other_side}[op.id[:3]]


def has_a_large_input(op):
    rng, drawn = np.random.default_rng(0), op.args.values()
    sizes = (arg.draw(rng, "large", "float32", 0).array.size for arg in drawn)
    return "large" in op.inputs and max(sizes) > 2**16


def draw(plant, candidates, keep=lambda op: True):
    shuffled = random.Random(plant.__qualname__ + str(len(PLANTS))).sample(
        candidates, len(candidates)
    )
    kept = filter(keep, shuffled)
    PLANTS.extend((plant, op) for op, _ in zip(kept, range(DRAWN), strict=False))


PLANTS = []
draw(relative_error, REAL)
draw(wrong_gradient, REAL)
draw(wrong_when_large, REAL, has_a_large_input)
draw(ignored_option, SINGLE, keywords)
draw(wrong_tie, SINGLE, lambda op: op.id.startswith(("argmax", "argmin", "round", "searchsorted")))


def new_findings(op, config):
    """What the quick level's eager checks of `op` find that the ledger does not explain."""
    runner, found = Runner(config.stash[SUBJECT].environment, keep_all=False), []
    for _, dtype, mode, _ in matrix.cases([op], "quick"):
        check = Check(op.id, op=op.id, dtype=dtype, mode=mode, device="CPU:0")
        try:
            if mode == "eager":
                matrix.hold_to_oracle(op, Judge(check, runner))
        except WrongAnswersError as error:
            check.findings = error.findings
            config.stash[LEDGER].explain(check)
            found += [finding for finding in check.findings if not finding.fault]
        except pytest.skip.Exception:
            continue
    return found


def test_there_are_enough_plants():
    assert len(PLANTS) >= 40


@pytest.mark.parametrize(("plant", "entry"), PLANTS, ids=[op.id for _, op in PLANTS])
def test_a_planted_fault_is_caught(plant, entry, pytestconfig, monkeypatch):
    assert new_findings(entry, pytestconfig) == []
    *path, name = entry.api[0].split(".")[1:]
    module = reduce(getattr, path, tf)
    monkeypatch.setattr(module, name, plant(getattr(module, name), entry))
    found = new_findings(entry, pytestconfig)
    if plant is wrong_gradient:
        assert {finding.what.split()[0] for finding in found} == {"gradient"}
    elif plant is wrong_when_large:
        assert "large" in {finding.inputs for finding in found}
    elif plant is ignored_option:
        assert found
    else:
        assert any("off" in finding.symptoms for finding in found)
