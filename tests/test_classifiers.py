"""Training behaviour that the conformance checks do not reach."""

import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets, linear_model, model_selection

from fixtures import mnist
from fixtures.oracles import networks
from reference import MLPClassifier, SoftmaxClassifier
from reference.activations import ACTIVATIONS
from reference.descent import shuffled_batches
from reference.layers import dropout
from reference.optimizers import Adam, clip_by_global_norm
from reference.schedules import SCHEDULES
from reference.training import Phase

X, Y = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize("seed", range(10))
def test_the_mnist_targets_hold_for_ten_seeds(seed):
    for estimator, limit in [(SoftmaxClassifier(), 0.075), (MLPClassifier(mode="xla"), 0.025)]:
        estimator.set_params(random_state=seed).fit(*mnist.train())
        assert mnist.test().error_rate(estimator) < limit


@pytest.mark.parametrize("estimator", [SoftmaxClassifier, MLPClassifier])
@pytest.mark.parametrize(
    "load", [datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits]
)
def test_defaults_learn_unscaled_data(estimator, load):
    train, test, y_train, y_test = model_selection.train_test_split(
        *load(return_X_y=True), random_state=0
    )
    assert estimator(random_state=0).fit(train, y_train).score(test, y_test) > 0.94


@pytest.mark.parametrize("estimator", [SoftmaxClassifier, MLPClassifier])
def test_a_column_of_timestamps_keeps_its_meaning_in_float32(estimator):
    seconds = np.arange(100)[:, None] + 1_700_000_000
    late = np.arange(100) >= 50
    assert estimator(random_state=0).fit(seconds, late).score(seconds, late) > 0.97


def test_two_classes_match_scikit_learn_at_twice_c():
    ours = SoftmaxClassifier(optimizer="lbfgs", l2=0.1, tol=1e-9, dtype="float64").fit(X, Y == 1)
    peer = linear_model.LogisticRegression(C=2 / 15, tol=1e-10, max_iter=999).fit(X, Y == 1)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)


def test_published_weights_fold_in_scaling_and_batch_norm():
    model = MLPClassifier((6, 5), batch_norm=True, dropout=0.2, epochs=30, dtype="float64")
    model.fit(X, Y)
    scores = networks.logits(X, list(zip(model.coefs_, model.intercepts_, strict=True)), "tanh")
    np.testing.assert_allclose(scipy.special.softmax(scores, 1), model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_early_stopping_returns_the_best_model_not_the_last(optimizer, rng):
    labels = rng.integers(2, size=200)
    inputs = rng.standard_normal((200, 80)) + labels[:, None] / 3
    model = SoftmaxClassifier(optimizer=optimizer, l2=0, schedule="constant", random_state=0)
    model.set_params(early_stopping=True, validation_fraction=0.4, patience=4, epochs=500)
    stopped = model.fit(inputs, labels).coef_
    best = int(np.argmin(model.validation_loss_curve_)) + 1
    assert model.n_iter_ == best + 4
    np.testing.assert_array_equal(model.set_params(epochs=best).fit(inputs, labels).coef_, stopped)


def test_finishing_epochs_continue_from_the_main_phase():
    model = MLPClassifier(8, optimizer="rmsprop", epochs=40, finish_epochs=10, random_state=0)
    losses = model.fit(X, Y).loss_curve_
    assert len(losses) == 50
    assert losses[49] < losses[40] <= losses[39] < losses[0]


def test_warm_start_equals_one_longer_fit():
    model = SoftmaxClassifier(optimizer="gradient_descent", schedule="constant", epochs=6)
    expected = model.fit(X, Y).coef_
    model.set_params(epochs=3).fit(X, Y).set_params(warm_start=True).fit(X, Y)
    np.testing.assert_array_equal(model.coef_, expected)
    with pytest.raises(ValueError, match="classes"):
        model.fit(X, Y + 1)


@pytest.mark.parametrize(
    ("name", "variance"),
    [("tanh", 1 / 200), ("sigmoid", 16 / 200), ("relu", 2 / 300), ("softplus", 2 / 300)],
)
def test_initial_variance(name, variance, rng):
    weights, _ = ACTIVATIONS[name].initial_layer(rng, 300, 100)
    assert weights.var() == pytest.approx(variance, rel=0.03)


def test_dropout_keeps_the_mean_and_layers_draw_apart():
    ones, key = tf.ones(200_000), tf.constant(7, tf.uint64)
    first, second = (dropout(ones, key, rate=0.3, stream=s).numpy() for s in (0, 1))
    assert np.mean(first == 0) == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.01


@given(st.integers(1, 500), st.integers(1, 500))
def test_an_epoch_sees_every_sample(samples, batch_size):
    batches = shuffled_batches(np.random.default_rng(0), samples, -(-samples // batch_size))
    assert set(batches.flat) == set(range(samples))
    assert batches.shape[1] <= batch_size
    assert batches.size - samples < len(batches)


@given(st.sampled_from(sorted(SCHEDULES)), st.integers(1, 9), st.integers(1, 9))
def test_every_step_has_a_rate_up_to_the_peak(name, epochs, steps):
    rates = np.array(
        [Phase(Adam(), 0.5, epochs, SCHEDULES[name]).rates(e, steps) for e in range(epochs)]
    )
    assert rates.shape == (epochs, steps)
    assert ((rates > 0) & (rates <= 0.5)).all()


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5), st.floats(0.01, 100))
def test_clipping_only_shortens(values, limit):
    clipped = clip_by_global_norm([tf.constant(v, tf.float64) for v in values], limit)
    length = np.linalg.norm(values)
    assert np.linalg.norm(clipped) == pytest.approx(min(length, limit))
    assert np.dot(clipped, values) == pytest.approx(length * min(length, limit))
