"""The recurrent cells match NumPy gate by gate, remember what they must, and forecast."""

from functools import partial
from typing import Any

import numpy as np
import pytest
import tensorflow as tf

from checks.techniques.support import exactly_held, hold_loss_and_gradient, randomised, squares
from fixtures import series
from fixtures.oracles import recurrent
from reference import Forecaster, RecurrentRegressor, pictures
from reference.sequences import RecurrentNet
from reference.tensors import Array, to_tensors
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.api("tf.scan", "tf.math.sigmoid")]
SAMPLES, STEPS, FEATURES, UNITS, OUTPUTS = 4, 5, 2, 3, 2
THROUGH_TIME = tolerance.normwise(length=STEPS)
ADDING_LIMIT = 0.02


def hidden_states(cell: str, x: Array, params: Any) -> Array:
    kernel, loop, bias = params["kernel"], params["loop"], params["bias"]
    if cell == "gru":  # two rows of bias put the reset gate after the product
        return recurrent.unrolled(recurrent.gru, x, kernel, loop, np.stack([bias, 0 * bias]))
    step = partial(recurrent.lstm, peepholes=params.get("peepholes"))
    return recurrent.unrolled(recurrent.plain if cell == "rnn" else step, x, kernel, loop, bias)


@pytest.mark.api("tf.GradientTape")
@pytest.mark.parametrize(
    ("cell", "shape"),
    [("rnn", "vec2seq"), ("lstm", "seq2vec"), ("peephole", "seq2seq"), ("gru", "seq2vec")],
)
def test_lstm_through_time(
    cell: str, shape: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """The loss, and backpropagation through time."""
    every_step, repeats = shape != "seq2vec", STEPS if shape == "vec2seq" else None
    network = RecurrentNet(cell=cell, units=UNITS, every_step=every_step, repeats=repeats, l2=0.125)
    model = randomised(network.initial(rng, FEATURES, OUTPUTS, STEPS), rng)
    x = exactly_held(rng, (SAMPLES, *[STEPS] * (not repeats), FEATURES))
    y = exactly_held(rng, (SAMPLES, *[STEPS] * every_step, OUTPUTS))

    def loss(params: Any) -> Any:
        hidden = hidden_states(cell, np.stack([x] * STEPS, axis=1) if repeats else x, params)
        projection, bias = params["projection"]
        error = (hidden if every_step else hidden[:, -1]) @ projection + bias - y
        return np.mean(error**2) + 0.125 * squares(params["kernel"], params["loop"], projection)

    hold_loss_and_gradient(
        network, model, (x, y), loss, mode=mode, allowed=THROUGH_TIME, compare=compare
    )


@pytest.mark.parametrize("mode", ["eager"])
@pytest.mark.parametrize("cell", ["lstm", "peephole"])
def test_lstm_gate_by_gate(
    cell: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    network, x = RecurrentNet(cell=cell, units=UNITS), exactly_held(rng, (SAMPLES, STEPS, FEATURES))
    model = randomised(network.initial(rng, FEATURES, OUTPUTS, STEPS), rng)
    got = network.gates(to_tensors(model, "float32"), tf.constant(x, tf.float32))
    weights = [model.params[name] for name in ("kernel", "loop", "bias")]
    state = (np.zeros((SAMPLES, UNITS)),) * 2
    for step in range(STEPS):
        expected = recurrent.lstm_gates(
            x[:, step], state, *weights, peepholes=model.params.get("peepholes")
        )
        state = expected["hidden"], expected["cell"]
        for name, values in expected.items():
            compare(got[name][:, step], values, THROUGH_TIME, what=f"{name} gate", dtype="float32")


@pytest.mark.api("tf.keras.layers.SimpleRNN", "tf.keras.layers.LSTM", "tf.keras.layers.GRU")
@pytest.mark.parametrize("mode", ["eager"])
@pytest.mark.parametrize(
    ("cell", "layer"), [("rnn", "SimpleRNN"), ("lstm", "LSTM"), ("gru", "GRU")]
)
def test_lstm_and_keras(
    cell: str, layer: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """From the same weights, both give NumPy's states."""
    network, x = RecurrentNet(cell=cell, units=UNITS), exactly_held(rng, (SAMPLES, STEPS, FEATURES))
    model = randomised(network.initial(rng, FEATURES, OUTPUTS, STEPS), rng)
    kernel, loop, bias = (model.params[name] for name in ("kernel", "loop", "bias"))
    keras = getattr(tf.keras.layers, layer)(UNITS, return_sequences=True)
    keras.build(x.shape)
    keras.set_weights([kernel, loop, np.stack([bias, 0 * bias]) if cell == "gru" else bias])
    expected, inputs = hidden_states(cell, x, model.params), tf.constant(x, tf.float32)
    compare(network.gates(to_tensors(model, "float32"), inputs)["hidden"], expected, THROUGH_TIME)
    compare(keras(inputs), expected, THROUGH_TIME, what="Keras's value")


def adding(cell: str, length: int, mode: str, seed: int) -> tuple[float, RecurrentRegressor, Array]:
    rng = np.random.default_rng(seed)
    train, (X, y) = (
        series.adding_problem(rng, samples, length) for samples in (500 * length, 2000)
    )
    model = RecurrentRegressor(cell, 16, epochs=1, mode=mode, random_state=seed).fit(*train)
    return float(np.mean((model.predict(X) - y) ** 2)), model, X


@pytest.mark.fastest("graph")
def test_lstm_adding(mode: str, seed: int, target: Target, picture: Picture) -> None:
    error, model, X = adding("lstm", 20, mode, seed)
    picture("lstm_gates", lambda: pictures.gates(X, model.gates(X[:1])))
    target.under("lstm: adding at length 20, squared error", error, ADDING_LIMIT)


@pytest.mark.full
@pytest.mark.fastest("xla")
@pytest.mark.parametrize("cell", ["lstm", "peephole", "gru"])
def test_lstm_long_adding(cell: str, mode: str, seed: int, target: Target) -> None:
    error = adding(cell, 100, mode, seed)[0]
    target.under(f"lstm, {cell} cell: adding at length 100, squared error", error, ADDING_LIMIT)


@pytest.mark.full
@pytest.mark.fastest("xla")
def test_lstm_long_adding_defeats_a_plain_rnn(mode: str, seed: int, target: Target) -> None:
    """Trained alike, its gradient vanishes before it reaches the first number."""
    error = adding("rnn", 100, mode, seed)[0]
    target.at_least("lstm, plain cell: adding at length 100, squared error", error, ADDING_LIMIT)


@pytest.mark.fastest("graph")
def test_lstm_forecast(
    mode: str, seed: int, rng: np.random.Generator, target: Target, picture: Picture
) -> None:
    past, truth = np.split(series.trend_and_season(rng, 264), [240])
    regressor = RecurrentRegressor(units=16, epochs=30, mode=mode, random_state=seed)
    forecasts = {
        "LSTM": Forecaster(regressor=regressor).fit(past).predict(len(truth)),
        "seasonal naive": series.seasonal_naive(past, len(truth)),
    }
    picture("lstm_forecast", lambda: pictures.forecast(past[-48:], truth, forecasts))
    ours, naive = (np.mean(np.abs(values - truth)) for values in forecasts.values())
    target.under("lstm: forecast error over seasonal naive's", ours / naive, 1)
