"""PCA finds scikit-learn's components, and shows which classes lie close together."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fixtures import cifar, mnist
from reference import PCA, pictures
from reference.tensors import Array
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.api("tf.linalg.eigh", "tf.linalg.svd")]
SPREADS = np.array([8, 6, 4, 3, 2, 1, 0.5, 0.25])


@pytest.mark.parametrize(("dtype", "mean"), [("float32", 1e4), ("float64", 1e9)])
@pytest.mark.parametrize("solver", ["svd", "covariance"])
def test_pca_against_scikit_learn(
    solver: str, dtype: str, mean: float, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """With a mean that dwarfs the spread, which ruins the textbook's E[xx'] - E[x] E[x]'."""
    rotation = np.linalg.qr(rng.standard_normal((8, 8)))[0]
    X = (mean + rng.standard_normal((3000, 8)) * SPREADS @ rotation).astype(dtype)
    centred = X.astype(float) - mean  # exact, and it spares the oracle the same trouble
    peer = decomposition.PCA(4, whiten=True, svd_solver="full").fit(centred)
    ours = PCA(4, solver=solver, whiten=True, mode=mode).fit(X)
    signs = np.sign(np.sum(ours.components_ * peer.components_, axis=1))
    # An eigenvector is as well defined as its eigenvalue is apart from the next.
    allowed = tolerance.normwise(condition=SPREADS[0] ** 2 / -np.diff(SPREADS[:5] ** 2).max())
    compare(ours.components_, peer.components_ * signs[:, None], allowed, what="component")
    compare(ours.explained_variance_, peer.explained_variance_, allowed, what="variance")
    compare(ours.explained_variance_ratio_, peer.explained_variance_ratio_, allowed, what="ratio")
    codes = peer.transform(centred)
    # The mean itself is held only to float64's precision.
    shifted = ours.transform(X) - ours.transform(X[:1]), (codes - codes[:1]) * signs
    compare(*shifted, allowed, what="whitened code")
    compare(
        ours.inverse_transform(ours.transform(X)),
        mean + peer.inverse_transform(codes),
        what="inverse",
    )


@pytest.mark.fastest("eager")
def test_pca_mnist(mode: str, compare: Compare, picture: Picture) -> None:
    """Wide enough for the banded product and the subspace iteration."""
    X = mnist.test().X
    picture("pca_mnist_pairs", lambda: pictures.pca_pairs(*mnist.test()))
    ours = PCA(50, mode=mode).fit(X)
    peer = decomposition.PCA(50, svd_solver="covariance_eigh").fit(X.astype(float))
    compare(
        ours.explained_variance_, peer.explained_variance_, tolerance.normwise(), dtype="float32"
    )
    images = ours.components_ @ peer.components_.T * peer.explained_variance_ @ peer.components_
    compare(
        ours.components_ * ours.explained_variance_[:, None],
        images,
        tolerance.normwise(),
        what="component",
    )


def pair_errors(X: Array, y: Array, mode: str) -> dict[tuple[int, int], float]:
    """A linear classifier's error on each two classes' own first two components, worst first."""
    errors = {}
    for pair in combinations(range(10), 2):
        rows = np.isin(y, pair)
        points = PCA(2, solver="covariance", mode=mode, dtype="float32").fit_transform(X[rows])
        errors[pair] = 1 - LinearDiscriminantAnalysis().fit(points, y[rows]).score(points, y[rows])
    return dict(sorted(errors.items(), key=lambda item: -item[1]))


@pytest.mark.full
@pytest.mark.fastest("eager")
def test_pca_mnist_pairs(mode: str, compare: Compare) -> None:
    hardest = list(pair_errors(*mnist.test(), mode))
    compare(sorted(hardest[:4]), [(3, 5), (4, 9), (5, 8), (7, 9)], what="hardest pair")
    compare((2, 3) in hardest[:10], True, what="2 against 3 is among the ten hardest")


@pytest.mark.full
@pytest.mark.fastest("eager")
def test_pca_cifar_pairs(mode: str, target: Target, picture: Picture) -> None:
    images, y = cifar.splits()[1]
    picture("pca_cifar_pairs", lambda: pictures.pca_pairs(images, y, cifar.CLASSES))
    sets = (images.reshape(len(y), -1), y), mnist.test()
    photos, digits = (fmean(pair_errors(X, y, mode).values()) for X, y in sets)
    target.at_least("pca: CIFAR-10's pair error over MNIST's", photos / digits, 3)
