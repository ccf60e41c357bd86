import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfconform import tolerance
from tfconform.comparison import WrongAnswerError, margin


@given(arrays(np.float64, 5, elements=st.floats(-1e30, 1e30) | st.sampled_from([np.nan, np.inf])))
def test_a_correctly_rounded_answer_passes(truth):
    assert margin(truth.astype("float32"), truth, tolerance.elementwise) <= 1


@given(st.floats(1, 1e20), st.integers(1, 10**12), st.sampled_from(["float16", "float64"]))
def test_zeros_never_pass_however_hard_the_problem(condition, length, dtype):
    for allowed in (
        tolerance.normwise(condition=condition, length=length),
        tolerance.optimum(condition=condition),
    ):
        with pytest.raises(WrongAnswerError):
            margin(np.zeros(2, dtype), [1.0, 2.0], allowed)


@pytest.mark.parametrize(
    ("got", "expected", "message"),
    [
        (np.float32([1, 2.5]), [1, 2], r"at \[1\]: expected 2, got 2.5, allowed error 1.9e-06"),
        (np.float32([np.nan]), [1.0], "expected 1, got nan"),
        (np.float32([1]), [np.nan], "expected nan, got 1"),
        (np.float32([1]), [np.inf], "expected inf, got 1"),
        (np.float32([-np.inf]), [np.inf], "expected inf, got -inf"),
        (np.float32([[1]]), [1.0], r"expected shape \(1,\), got \(1, 1\)"),
        (np.int64([2**60]), [2**60 + 1], f"expected {2**60 + 1}, got {2**60}"),
        (np.complex64([1j]), [-1j], "got 0[+]1j"),
    ],
)
def test_a_failure_says_what_and_where(got, expected, message):
    with pytest.raises(WrongAnswerError, match=message):
        margin(got, expected, tolerance.elementwise)


def test_dtype_is_part_of_the_answer():
    with pytest.raises(WrongAnswerError, match="expected dtype float64, got float32"):
        margin(np.float32(1), 1.0, tolerance.elementwise, dtype="float64")
