"""TensorFlow 1's idioms give the numbers that today's API does, which are NumPy's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from packaging.version import Version
from sklearn import metrics

from checks.techniques.support import exactly_held
from fixtures.oracles import convnets, farmhash, networks, recurrent
from reference.layers import dense
from tfconform import tolerance
from tfconform.plugin.judging import Compare

v1 = tf.compat.v1
pytestmark = [pytest.mark.parametrize("mode", ["graph"]), pytest.mark.filterwarnings("ignore")]
UNTIL_2_15 = pytest.mark.skipif(
    Version(tf.__version__).release >= (2, 16), reason="this version does not have it"
)
CLOSE = tolerance.normwise(length=16)
LABELS = np.arange(12) % 3


@pytest.fixture
def session(device: str) -> Iterator[Any]:
    level = tf.get_logger().level
    tf.get_logger().setLevel("ERROR")  # every one of these is deprecated
    config = v1.ConfigProto(allow_soft_placement=True)
    with tf.Graph().as_default(), tf.device(device), v1.Session(config=config) as session:
        yield session
    tf.get_logger().setLevel(level)


def given(values: Any) -> Any:
    return v1.constant_initializer(values)


def single(values: Any) -> Any:
    return tf.constant(values, tf.float32)


@pytest.mark.api("tf.compat.v1.Session", "tf.compat.v1.get_variable", "tf.gradients")
def test_v1_variables_and_gradients(
    mode: str, session: Any, rng: np.random.Generator, compare: Compare
) -> None:
    """A reused variable is one variable, so its gradient is the sum over both uses."""
    X, weights = exactly_held(rng, (12, 3)), exactly_held(rng, (3, 3))
    x = hidden = v1.placeholder(tf.float32, [None, 3])
    for reuse in (False, True):
        with v1.variable_scope("layer", reuse=reuse), v1.name_scope("use"):
            shared = v1.get_variable("weights", [3, 3], initializer=given(weights))
            hidden = tf.tanh(hidden @ shared)
    old = v1.losses.sparse_softmax_cross_entropy(LABELS, hidden)
    today = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(LABELS, hidden))
    session.run(v1.global_variables_initializer())

    def loss(w: Any) -> Any:
        return networks.loss("cross_entropy", np.tanh(np.tanh(X @ w) @ w), LABELS)

    compare([v.name == "layer/weights:0" for v in v1.global_variables()], [True], what="name")
    slope = networks.gradient(loss, weights)
    for each in (old, today):
        value, (gradient,) = session.run([each, tf.gradients(each, shared)], {x: X})
        compare(value, loss(weights), CLOSE, what="loss", dtype="float32")
        compare(gradient, slope, CLOSE, what="gradient")
    session.run(v1.train.GradientDescentOptimizer(0.5).minimize(old), {x: X})
    compare(session.run(shared), weights - 0.5 * slope, CLOSE, what="step")


@pytest.mark.api("tf.compat.v1.train.Saver", "tf.train.load_checkpoint")
def test_v1_saver(
    mode: str, session: Any, rng: np.random.Generator, compare: Compare, tmp_path: Path
) -> None:
    weights = exactly_held(rng, (4, 3))
    variable = v1.get_variable("weights", weights.shape, initializer=given(weights))
    session.run(variable.initializer)
    saver = v1.train.Saver()
    path = saver.save(session, str(tmp_path / "model"), write_meta_graph=False)
    session.run(variable.assign(2 * variable))
    saver.restore(session, path)
    compare(session.run(variable), weights, tolerance.exact, what="restored weight")
    compare(tf.train.load_checkpoint(path).get_tensor("weights"), weights, tolerance.exact)


@pytest.mark.api("tf.compat.v1.losses", "tf.compat.v1.metrics")
def test_v1_losses_and_metrics(
    mode: str, session: Any, rng: np.random.Generator, compare: Compare
) -> None:
    """Over two batches. No two distinct scores share one of the AUC's 200 thresholds."""
    truth, score = rng.integers(2, size=200), (rng.integers(32, size=200) + 0.5) / 32
    y, p = v1.placeholder(tf.float32, [None]), v1.placeholder(tf.float32, [None])
    streamed = {
        "accuracy": (
            v1.metrics.accuracy(y, tf.round(p)),
            metrics.accuracy_score(truth, score > 0.5),
        ),
        "precision": (
            v1.metrics.precision(y, p > 0.5),
            metrics.precision_score(truth, score > 0.5),
        ),
        "recall": (v1.metrics.recall(y, p > 0.5), metrics.recall_score(truth, score > 0.5)),
        "auc": (v1.metrics.auc(y, p), metrics.roc_auc_score(truth, score)),
    }
    session.run(v1.local_variables_initializer())
    for rows in (slice(70), slice(70, None)):
        session.run([pair[1] for pair, _ in streamed.values()], {y: truth[rows], p: score[rows]})
    results = {name: (pair[0], expected) for name, (pair, expected) in streamed.items()}
    logit = tf.math.log(p / (1 - p))
    results["squared error"] = v1.losses.mean_squared_error(y, p), np.mean((truth - score) ** 2)
    results["log loss"] = v1.losses.sigmoid_cross_entropy(y, logit), metrics.log_loss(truth, score)
    got = session.run([tensor for tensor, _ in results.values()], {y: truth, p: score})
    for value, (name, (_, expected)) in zip(got, results.items(), strict=True):
        compare(value, expected, CLOSE, what=name, dtype="float32")


@pytest.mark.api("tf.feature_column")
def test_v1_feature_columns(
    mode: str, session: Any, rng: np.random.Generator, compare: Compare
) -> None:
    fc, table = tf.feature_column, exactly_held(rng, (2, 3))
    ages, jobs = np.array([18.0, 30, 64]), ["cook", "pilot", "nurse"]
    listed = fc.categorical_column_with_vocabulary_list("job", ["nurse", "cook"])
    known = np.array([[0, 1], [0, 0], [1, 0]])
    hashes = [farmhash.fingerprint(job.encode()) % 7 for job in jobs]
    expected = {
        fc.numeric_column("age"): ages[:, None],
        fc.bucketized_column(fc.numeric_column("age"), [30, 50]): np.eye(3),
        fc.indicator_column(listed): known,
        fc.indicator_column(fc.categorical_column_with_hash_bucket("job", 7)): np.eye(7)[hashes],
        fc.embedding_column(listed, 3, initializer=given(table)): known @ table,
    }
    features = {"age": single(ages), "job": tf.constant(jobs)}
    layers = [v1.feature_column.input_layer(features, [column]) for column in expected]
    session.run([v1.global_variables_initializer(), v1.tables_initializer()])
    for got, (column, values) in zip(session.run(layers), expected.items(), strict=True):
        compare(got, values, what=column.name, dtype="float32")


@UNTIL_2_15
@pytest.mark.api("tf.compat.v1.layers")
def test_v1_layers(mode: str, session: Any, rng: np.random.Generator, compare: Compare) -> None:
    X, filters, weights = (exactly_held(rng, s) for s in [(2, 6, 6, 2), (3, 3, 2, 4), (16, 3)])
    maps = v1.layers.conv2d(
        single(X), 4, 3, activation=tf.nn.relu, kernel_initializer=given(filters)
    )
    rows = v1.layers.flatten(v1.layers.max_pooling2d(maps, 2, 2))
    old = v1.layers.dense(rows, 3, kernel_initializer=given(weights))
    session.run(v1.global_variables_initializer())
    expected = convnets.logits(X, {"conv": [(filters, 0)], "dense": [(weights, 0)]}, "VALID")
    for scores in session.run([old, dense(rows, single(weights), tf.zeros(3))]):
        compare(scores, expected, CLOSE)


@UNTIL_2_15
@pytest.mark.api("tf.compat.v1.nn.dynamic_rnn")
def test_v1_dynamic_rnn(
    mode: str, session: Any, rng: np.random.Generator, compare: Compare
) -> None:
    """Its cell orders the gates input, candidate, forget, output, and adds 1 to the forget gate."""
    X, kernel = exactly_held(rng, (3, 5, 2)), exactly_held(rng, (6, 16))
    cell = v1.nn.rnn_cell.LSTMCell(4, initializer=given(kernel))
    outputs, _ = v1.nn.dynamic_rnn(cell, single(X), dtype=tf.float32)
    session.run(v1.global_variables_initializer())
    ours = kernel.reshape(6, 4, 4)[:, [0, 2, 1, 3]].reshape(6, 16)
    expected = recurrent.unrolled(recurrent.lstm, X, ours[:2], ours[2:], np.repeat([0, 1, 0, 0], 4))
    compare(session.run(outputs), expected, CLOSE)


@UNTIL_2_15
@pytest.mark.api("tf.estimator.LinearClassifier")
def test_v1_estimator(
    mode: str, rng: np.random.Generator, compare: Compare, tmp_path: Path
) -> None:
    X, columns = exactly_held(rng, (12, 2)), [tf.feature_column.numeric_column("x", 2)]
    estimator = v1.estimator.LinearClassifier(
        columns, str(tmp_path), 3, optimizer=v1.train.GradientDescentOptimizer(0.05)
    )
    estimator.train(lambda: ({"x": single(X)}, tf.constant(LABELS)), steps=3)

    def summed_loss(layer: Any) -> Any:
        return len(X) * networks.loss("cross_entropy", X @ layer[1:] + layer[0], LABELS)

    expected = networks.descend(
        "gradient_descent",
        lambda at: networks.gradient(summed_loss, at),
        np.zeros((3, 3)),
        [0.05] * 3,
    )
    compare(estimator.get_variable_value("linear/linear_model/x/weights"), expected[1:], CLOSE)
