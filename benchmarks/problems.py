"""The data of the timed jobs. Each is made once, outside the clock."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from fixtures import census, mnist, photos, series
from fixtures.oracles import clusters
from tfconform.tolerance import Array


@cache
def regression() -> tuple[Array, Array, Array]:
    """1,000,000 x 100 inputs in float64, noiseless outputs, and the true coefficients."""
    rng = np.random.default_rng(0)
    X, coefficients = rng.random((1_000_000, 100)), rng.uniform(1, 2, 100)
    return X, X @ coefficients + 3, coefficients


def few_digits() -> mnist.Split:
    return mnist.Split(*(column[:10_000] for column in mnist.train()))


@cache
def adding(test: bool = False) -> tuple[Array, Array]:
    return series.adding_problem(np.random.default_rng(int(test)), 10_000, 20)


@cache
def people() -> tuple[Path, pd.DataFrame]:
    """A generated CSV file with as many rows as Adult, and a test table."""
    rng, folder = np.random.default_rng(0), tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    census.generated(rng, 32_561)[0].to_csv(Path(folder, "people.csv"), index=False)
    return Path(folder, "people.csv"), census.generated(rng, 16_281)[0]


@cache
def adult_test() -> pd.DataFrame:
    options = {"header": None, "skiprows": 1, "skipinitialspace": True}
    return pd.read_csv(census.adult()[1], **options).replace({14: {r"\.$": ""}}, regex=True)


@cache
def patches() -> Array:
    """50,000 x 432: colour patches of 12 x 12, with their contrast normalised."""
    cut = photos.patches(np.random.default_rng(0), 50_000, 12)
    return clusters.normalise_contrast(cut.reshape(len(cut), -1))


@cache
def digit_variances() -> Array:
    """The 50 largest eigenvalues of MNIST's covariance, in float64."""
    return np.asarray(_principal_axes(mnist.train().X.astype(float)).explained_variance_)


@cache
def digit_components(everything: bool = False) -> mnist.Split:
    X, y = mnist.everything() if everything else mnist.test()
    return mnist.Split(_principal_axes(X).transform(X), y)


def _principal_axes(X: Array) -> PCA:
    with threadpool_limits(1):  # `compare` prepares two processes at once, and BLAS threads spin
        return PCA(50).fit(X)
