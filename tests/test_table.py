"""The op table's own soundness."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checks.engine import matrix
from checks.engine.args import Arg
from checks.engine.judge import Judge, Runner
from checks.engine.op import FLOATS
from checks.keras.test_keras import OPS as KERAS
from checks.ops import rewrites
from checks.ops.table import OPS
from checks.programs.calls import array, tensor
from fixtures import inputs
from tfconform import tolerance
from tfconform.plugin.subject import SUBJECT
from tfconform.results import Check

EVERYTHING = OPS + KERAS


def test_ids_are_unique():
    assert [name for name, count in Counter(op.id for op in EVERYTHING).items() if count > 1] == []


def test_the_table_is_broad():
    assert len({name for op in EVERYTHING for name in op.api}) >= 250


def test_every_dtype_of_every_op_gets_some_input():
    for op in EVERYTHING:
        for dtype in op.dtypes:
            assert any(dtype.startswith(inputs.CLASSES[c].dtypes) for c in op.inputs.split()), op.id


def test_the_full_level_keeps_every_quick_check():
    assert set(matrix.cases(EVERYTHING, "quick")) < set(matrix.cases(EVERYTHING, "full"))


@pytest.mark.parametrize("entry", rewrites.OPS, ids=lambda op: op.id)
def test_a_pattern_is_right_when_nothing_rewrites_it(entry, pytestconfig):
    """Otherwise its findings would blame a rewrite for the formula's own rounding."""
    check = Check(entry.id, dtype=entry.dtypes[0], mode="eager", device="CPU:0")
    runner = Runner(pytestconfig.stash[SUBJECT].environment, keep_all=False)
    matrix.hold_to_oracle(entry, Judge(check, runner))
    assert check.margin <= 1


def test_no_oracle_imports_tensorflow():
    root = Path(__file__).parents[1]
    tables = [
        path
        for folder in ("fixtures", "checks/ops", "checks/keras")
        for path in (root / folder).rglob("*.py")
    ]
    assert len(tables) > 20
    assert not [
        p for p in tables if re.search(r"^\s*(import|from) (tensorflow|keras)", p.read_text(), re.M)
    ]


@given(
    st.sampled_from(sorted(set(inputs.CLASSES) - {"millions", "extremes"})),
    st.sampled_from(FLOATS),
    st.integers(0, 99),
)
def test_tensorflow_receives_exactly_what_the_oracle_does(name, dtype, seed):
    value = Arg("m k").draw(np.random.default_rng(seed), name, dtype, 0)
    np.testing.assert_array_equal(array(tensor(*value)), value.array)


@given(st.sampled_from(FLOATS), st.integers(1, 10**12))
def test_a_long_sum_of_positive_terms_never_admits_zero(dtype, length):
    precision = tolerance.Precision.of(dtype)
    allowed = tolerance.reduction(
        np.array(float(length)),
        precision,
        sensitivity=length**0.5,
        length=length,
        exact_terms=False,
    )
    assert allowed < length
