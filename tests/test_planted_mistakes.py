"""The classic mistakes, planted in the reference's own source, each fail a check."""

import inspect

import numpy as np
import pytest

from checks.techniques import test_cnn, test_lstm, test_tabular
from reference import cells, convnet, sequences, table_net
from reference.modes import staged
from tfconform.comparison import WrongAnswerError
from tfconform.plugin.judging import Compare
from tfconform.results import Check


def run(check, *arguments):
    staged.cache_clear()
    check(*arguments, "eager", np.random.default_rng(0), Compare(Check("")))


@pytest.mark.parametrize(
    ("right", "wrong", "cell"),
    [
        ("write, keep, candidate, show =", "keep, write, candidate, show =", "lstm"),
        ("write, keep, candidate, show =", "write, candidate, keep, show =", "lstm"),
        ("keep, reset, candidate =", "reset, keep, candidate =", "gru"),
        ("show + peepholes[2] * cell if", "show if", "peephole"),
        ("show + peepholes[2] * cell if", "show + peepholes[2] * state[1] if", "peephole"),
        ("keep + peepholes[1] * cell", "keep", "peephole"),
    ],
)
def test_a_wrong_cell(right, wrong, cell, monkeypatch):
    source, planted = inspect.getsource(cells), {}
    assert right in source
    exec(source.replace(right, wrong), planted)
    monkeypatch.setitem(cells.CELLS, cell, planted["CELLS"][cell])
    with pytest.raises(WrongAnswerError):
        run(test_lstm.test_lstm_through_time, cell, "seq2seq")


@pytest.mark.parametrize(
    ("module", "check"),
    [
        (convnet, (test_cnn.test_cnn_against_scipy, "SAME")),
        (sequences, (test_lstm.test_lstm_through_time, "lstm", "seq2vec")),
        (table_net, (test_tabular.test_tabular_against_numpy, (4,))),
    ],
)
def test_a_penalty_left_out_of_the_loss(module, check, monkeypatch):
    monkeypatch.setattr(module, "penalty", lambda *_, **__: 0.0)
    with pytest.raises(WrongAnswerError, match="loss"):
        run(*check)
