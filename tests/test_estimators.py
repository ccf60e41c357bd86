"""The estimators follow scikit-learn's conventions and explain bad input."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import reference
from reference import (
    PCA,
    TSNE,
    Autoencoder,
    CNNClassifier,
    DivergenceError,
    KMeans,
    LinearRegression,
    MLPClassifier,
    RecurrentRegressor,
    SoftmaxClassifier,
)
from reference.tensors import by_blocks

X, Y = datasets.load_iris(return_X_y=True)
ESTIMATORS = [
    LinearRegression(),
    LinearRegression(solver="qr", alpha=1.0),
    LinearRegression(solver="gradient_descent", epochs=200),
    SoftmaxClassifier(epochs=50),
    SoftmaxClassifier(optimizer="lbfgs"),
    MLPClassifier(16, epochs=50),
    CNNClassifier(4, hidden_layer_sizes=8, epochs=25, learning_rate=0.05),
    RecurrentRegressor("gru", 8, epochs=60),
    Autoencoder(2, epochs=2, mode="eager"),
    PCA(),
    KMeans(3, mode="eager"),
    TSNE(2, max_iter=4, mode="eager"),
]
# These take files, images, words or one series, and have tests of their own.
NOT_FOR_ARRAYS = {"Forecaster", "PPMIVectors", "PatchFeatures", "TabularClassifier", "Word2Vec"}
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def test_every_public_estimator_is_listed():
    public = {name for name in reference.__all__ if hasattr(getattr(reference, name), "fit")}
    assert public - NOT_FOR_ARRAYS == {type(estimator).__name__ for estimator in ESTIMATORS}


@each_estimator
@pytest.mark.filterwarnings("ignore")
def test_check_estimator_with_no_exemptions(estimator):
    outcomes = check_estimator(estimator, on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []
    assert sum(o["status"] == "passed" for o in outcomes) > 35


@each_estimator
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_one_bad_cell_is_named(estimator, value, cause):
    spoiled = X.copy()
    spoiled[77, 2] = value
    with pytest.raises(ValueError, match=f"X contains {cause}"):
        clone(estimator).fit(spoiled, Y)


@pytest.mark.parametrize(
    "estimator", [e for e in ESTIMATORS if get_tags(e).target_tags.required], ids=repr
)
def test_mismatched_shapes_are_named(estimator):
    with pytest.raises(ValueError, match=r"inconsistent numbers of samples: \[150, 149\]"):
        clone(estimator).fit(X, Y[1:])


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(solver="gradient_descent", learning_rate=100.0),
        LinearRegression(solver="gradient_descent", learning_rate=30.0, epochs=3),
        SoftmaxClassifier(optimizer="gradient_descent", learning_rate=1e30, epochs=20),
        MLPClassifier(8, activation="relu", optimizer="momentum", learning_rate=1e4, epochs=20),
    ],
    ids=repr,
)
def test_divergence_raises_and_leaves_no_model(estimator):
    with pytest.raises(DivergenceError, match=r"diverged.*learning_rate"):
        estimator.fit(X, Y)
    assert not estimator.__sklearn_is_fitted__()


@pytest.mark.parametrize(
    ("name", "value"),
    [("mode", "jit"), ("activation", "elu"), ("dropout", 1.0), ("hidden_layer_sizes", (4, 0))],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        MLPClassifier(**{name: value}).fit(X, Y)


def test_a_pickle_holds_nothing_of_tensorflow():
    model = MLPClassifier(8, batch_norm=True, epochs=3).fit(X, Y)
    assert b"tensorflow" not in pickle.dumps(model)


@given(st.integers(1, 200), st.integers(16, 100))
def test_blocks_fill_whole_registers_and_keep_every_row(count, rows):
    def doubled(block):
        assert len(block) % 16 == 0
        assert len(block) <= rows
        return 2 * block

    assert by_blocks(doubled, np.arange(count), rows).tolist() == list(range(0, 2 * count, 2))
