"""Autoencoders' losses match NumPy's, and each kind learns what its theory says."""

from typing import Any

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn import clone, decomposition

from checks.techniques.support import exactly_held, hold_loss_and_gradient, randomised
from fixtures import mnist
from fixtures.oracles import networks
from reference import Autoencoder, pictures
from reference.autoencoder import AutoencoderNet
from reference.scaling import Scaling
from reference.tensors import Array
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.linalg.matmul", "tf.nn.l2_loss"),
]
SIGMOID = networks.ACTIVATIONS["sigmoid"]


def rebuilt(model: Autoencoder, X: Array) -> Array:
    return model.inverse_transform(model.transform(X))


def digits(rows: Array) -> Array:
    return rows.reshape(-1, 28, 28)


@pytest.mark.api("tf.GradientTape")
def test_autoencoder_against_numpy(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """Stacked, with both penalties and the sigmoid output."""
    network = AutoencoderNet(
        widths=(4, 3),
        activation="tanh",
        code_activation="sigmoid",
        squashed=True,
        l1=0.25,
        kl=0.5,
        sparsity=0.125,
    )
    centre, x = np.full(5, 0.25), exactly_held(rng, (12, 5))
    model = randomised(network.initial(rng, Scaling(centre, np.ones(5))), rng)

    def loss(params: Any) -> Any:
        codes, ((weights, bias), last) = (
            SIGMOID(networks.logits(x, params["encoder"], "tanh")),
            params["decoder"],
        )
        decoder = [(weights / np.sqrt(np.sum(weights**2, axis=1, keepdims=True)), bias), last]
        error, rate = (
            SIGMOID(networks.logits(codes, decoder, "tanh")) - centre - x,
            codes.mean(axis=0),
        )
        divergence = 0.125 * np.log(0.125 / rate) + 0.875 * np.log(0.875 / (1 - rate))
        return (np.sum(error**2) + 0.25 * codes.sum()) / len(x) + 0.5 * divergence.sum()

    allowed = tolerance.normwise(length=12)
    hold_loss_and_gradient(network, model, (x,), loss, mode=mode, allowed=allowed, compare=compare)


@pytest.mark.fastest("graph")
def test_autoencoder_spans_pca(
    mode: str, seed: int, rng: np.random.Generator, target: Target
) -> None:
    X = (
        rng.standard_normal((200, 8))
        * [5, 4, 3, 1, 1, 1, 1, 1]
        @ np.linalg.qr(rng.random((8, 8)))[0]
    )
    model = Autoencoder(3, activation="linear", learning_rate=0.05, epochs=500, batch_size=200)
    model.set_params(mode=mode, random_state=seed).fit(X)
    spanned = model.inverse_transform(np.eye(3)) - model.inverse_transform(np.zeros((1, 3)))
    angle = subspace_angles(spanned.T, decomposition.PCA(3).fit(X).components_.T).max()
    target.under("autoencoder, linear: degrees from PCA's subspace", np.degrees(angle), 1)


@pytest.mark.fastest("graph")
def test_autoencoder_mnist(mode: str, seed: int, target: Target, picture: Picture) -> None:
    model = Autoencoder((128, 32), epochs=1, batch_size=128, mode=mode, random_state=seed)
    X = mnist.test().X
    back = rebuilt(model.fit(mnist.train().X), X)
    panels = {"Test digits": digits(X[:20]), "Rebuilt from 32 numbers": digits(back[:20])}
    picture("autoencoder_reconstructions", lambda: pictures.tiles(panels))
    target.under("autoencoder: MNIST squared error a pixel", np.mean((back - X) ** 2), 0.011)


@pytest.mark.fastest("graph")
def test_autoencoder_l1(mode: str, seed: int, compare: Compare, picture: Picture) -> None:
    """A larger weight gives sparser codes, and a worse reconstruction."""
    X, base = (
        mnist.test().X,
        Autoencoder(64, epochs=2, batch_size=100, mode=mode, random_state=seed),
    )
    models = {f"l1={l1}": clone(base).set_params(l1=l1).fit(X) for l1 in (0.01, 0.15, 0.6)}
    backs = {name: rebuilt(model, X[:2000]) for name, model in models.items()}
    fields = {name: digits(model.receptive_fields_[:20]) for name, model in models.items()}
    picture("autoencoder_sparse_fields", lambda: pictures.weights(fields))
    picture(
        "autoencoder_sparse_reconstructions",
        lambda: pictures.tiles({n: digits(b[:10]) for n, b in backs.items()}),
    )
    zeros = [np.mean(model.transform(X[:2000]) == 0) for model in models.values()]
    errors = [np.mean((back - X[:2000]) ** 2) for back in backs.values()]
    compare(np.argsort(zeros), [0, 1, 2], what="order of sparsity")
    compare(np.argsort(errors), [0, 1, 2], what="order of error")


@pytest.mark.fastest("graph")
def test_autoencoder_kl(mode: str, seed: int, target: Target) -> None:
    model = Autoencoder(
        32, kl=100, sparsity=0.1, epochs=3, batch_size=100, mode=mode, random_state=seed
    )
    rates = model.fit_transform(mnist.test().X).mean(axis=0)
    target.under(
        "autoencoder, KL: furthest mean activation from 0.1", np.abs(rates - 0.1).max(), 0.015
    )
