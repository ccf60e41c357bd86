"""t-SNE has scikit-learn's affinities, divergence and gradient, and its maps keep digits apart."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets, manifold
from sklearn.manifold import _t_sne

from fixtures import maps, mnist
from reference import PCA, TSNE, forces, pictures, tsne
from reference.modes import staged
from reference.neighbours import Edges
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.math.top_k", "tf.signal.rfft2d"),
]


@pytest.mark.parametrize("dtype", ["float64"])
def test_tsne_against_scikit_learn(
    dtype: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    X, Y = rng.standard_normal((80, 5)), 3 * rng.standard_normal((80, 2))
    P = TSNE(10, method="exact", max_iter=1, mode=mode, dtype=dtype).fit(X).affinities_
    theirs = _t_sne._joint_probabilities(squareform(pdist(X, "sqeuclidean")), 10, verbose=0)
    compare(P.toarray(), squareform(theirs), tolerance.stopped_search, what="affinity")

    divergence, gradient = _t_sne._kl_divergence(Y.ravel(), squareform(P.toarray()), 1, *Y.shape)
    y, edges = tf.constant(Y), tf.nest.map_structure(tf.constant, Edges.of(P))
    push, Z = staged(forces.exact_repulsion, mode)(y)
    ours, allowed = (
        4 * (staged(forces.attraction, mode)(y, edges) - push / Z),
        tolerance.normwise(length=80),
    )
    compare(ours, gradient.reshape(Y.shape), allowed, what="gradient")
    compare(forces.divergence(y, edges, Z), divergence, allowed, what="divergence")


def test_tsne_interpolation(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """The FFT's repulsion is that of all pairs, to the error of its interpolation."""
    Y = rng.uniform(0, 6, (400, 2)).astype(np.float32)
    offsets = Y[:, None].astype(float) - Y
    w = 1 / (1 + np.sum(offsets**2, axis=2))
    push, Z = tsne.interpolation(mode)(tf.constant(Y))
    allowed = tolerance.interpolated(spacing=1.25 * 6 / 61)
    compare(push, np.einsum("ij,ijk->ik", w**2, offsets), allowed, what="repulsion")
    compare(Z, w.sum() - len(Y), allowed, what="normaliser")


@pytest.mark.parametrize("method", ["exact", pytest.param("fft", marks=pytest.mark.full)])
@pytest.mark.fastest("xla")
def test_tsne_trustworthiness(method: str, mode: str, seed: int, target: Target) -> None:
    X = datasets.load_digits().data[: 300 if method == "exact" else None]
    ours = TSNE(method=method, mode=mode, random_state=seed).fit_transform(X)
    theirs = manifold.TSNE(max_iter=500, random_state=seed).fit_transform(X)
    gap = manifold.trustworthiness(X, theirs) - manifold.trustworthiness(X, ours)
    target.under(f"tsne, {method}: trustworthiness short of Barnes-Hut's", max(gap, 0), 0.005)


@pytest.mark.fastest("xla")
def test_tsne_mnist(mode: str, seed: int, target: Target, picture: Picture) -> None:
    X, y = mnist.test()
    Y = TSNE(mode=mode, random_state=seed).fit_transform(PCA(50).fit_transform(X))
    picture("tsne_digits", lambda: pictures.image_map(Y, X.reshape(-1, 28, 28), y))
    target.under("tsne, 10,000 digits: 1-NN error rate", maps.neighbour_error(Y, y), 0.05)


@pytest.mark.full
@pytest.mark.fastest("xla")
def test_tsne_all_of_mnist(mode: str, seed: int, target: Target) -> None:
    X, y = mnist.everything()
    Y = TSNE(mode=mode, random_state=seed).fit_transform(PCA(50).fit_transform(X))
    target.under("tsne, 70,000 digits: 1-NN error rate", maps.neighbour_error(Y, y), 0.032)
