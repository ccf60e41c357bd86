"""k-means takes scikit-learn's steps, and Coates and Ng's features classify CIFAR-10."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import cluster, datasets, preprocessing

from fixtures import cifar, photos
from fixtures.oracles import clusters
from reference import KMeans, PatchFeatures, SoftmaxClassifier, pictures
from reference.patches import spherical_kmeans
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.math.argmax", "tf.math.unsorted_segment_sum"),
]


@pytest.mark.parametrize("dtype", ["float64"])  # float32 may settle a near tie the other way
def test_kmeans_against_scikit_learn(
    dtype: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """From the same start, one centre of which is so far off that its cluster begins empty."""
    X = 100 + rng.standard_normal((600, 5))
    start = np.vstack([X[:7], np.full(5, 200)])
    peer = cluster.KMeans(8, init=start, n_init=1, tol=0).fit(X)
    ours = KMeans(8, init=start, tol=0, mode=mode, dtype=dtype).fit(X)
    compare(ours.labels_, peer.labels_, what="label", dtype="int32")
    compare(ours.cluster_centers_, peer.cluster_centers_, tolerance.normwise(), what="centre")
    compare(ours.inertia_, peer.inertia_, tolerance.normwise(length=len(X)), what="inertia")


def test_kmeans_plus_plus(mode: str, seed: int, compare: Compare) -> None:
    """It puts one seed in each of 60 tight clusters, which a random start never does."""
    grid = 100.0 * np.array(list(np.ndindex(6, 10)))
    X, truth = datasets.make_blobs(1200, centers=grid, cluster_std=0.1, random_state=seed)
    ours = KMeans(60, mode=mode, random_state=seed).fit(X)
    means = np.array([X[truth == label].mean(axis=0) for label in range(60)])
    compare(ours.cluster_centers_[ours.labels_], means[truth], tolerance.normwise(condition=2**29))


@pytest.mark.api("tf.linalg.eigh", "tf.nn.moments")
@pytest.mark.parametrize("dtype", ["float64"])
def test_kmeans_patch_pipeline(
    dtype: str, mode: str, seed: int, rng: np.random.Generator, compare: Compare
) -> None:
    images = photos.patches(rng, 20, 8).astype(float)
    ours = PatchFeatures(
        5, patch_size=3, max_iter=2, mode=mode, dtype=dtype, random_state=seed
    ).fit(images)
    patches = clusters.normalise_contrast(
        sliding_window_view(images, (3, 3, 3), (1, 2, 3)).reshape(-1, 27)
    )
    mean, whitening = patches.mean(axis=0), clusters.zca(patches)
    allowed = tolerance.normwise(condition=27 / 0.1)  # the largest variance over the floor
    compare(ours.whitening_, whitening, allowed, what="ZCA")
    white, start = (patches - mean) @ whitening, rng.standard_normal((5, 27))
    compare(
        spherical_kmeans(white, start, 3, mode),
        clusters.spherical_kmeans(white, start, 3),
        allowed,
        what="direction",
    )
    expected = [clusters.features(image, 3, mean, whitening, ours.centres_) for image in images]
    compare(ours.transform(images), expected, allowed, what="feature")


@pytest.mark.fastest("graph")
def test_kmeans_photo_patches(
    mode: str, seed: int, rng: np.random.Generator, target: Target, picture: Picture
) -> None:
    """In float32 and over several tiles, a whole fit ends as low as scikit-learn's."""
    X = photos.patches(rng, 8000, 10).reshape(8000, -1)
    ours = KMeans(50, max_iter=20, mode=mode, random_state=seed).fit(X)
    peer = cluster.KMeans(50, max_iter=20, random_state=seed).fit(X)
    centres = ours.cluster_centers_.reshape(-1, 10, 10, 3) / 255
    picture("kmeans_centroids", lambda: pictures.tiles({"Centroids of photo patches": centres}))
    target.under("kmeans: inertia over scikit-learn's", -ours.score(X) / peer.inertia_, 1.03)


@pytest.mark.full
@pytest.mark.fastest("graph")
def test_kmeans_cifar_whole_images(mode: str, seed: int, target: Target, picture: Picture) -> None:
    """All of CIFAR-10 at 12 x 12, 500 centres and 10 iterations, against the same in NumPy."""
    parts = np.array_split(np.concatenate([split.X for split in cifar.splits()]), 12)
    images = np.concatenate([tf.image.resize(part, [12, 12]) for part in parts])
    ours = PatchFeatures(500, patch_size=12, max_iter=10, mode=mode, random_state=seed).fit(images)
    picture(
        "kmeans_cifar",
        lambda: pictures.weights({"CIFAR-10 centroids": ours.patches_[:200]}, columns=20),
    )
    patches = clusters.normalise_contrast(images.reshape(len(images), -1))
    white = (patches - patches.mean(axis=0)) @ clusters.zca(patches).astype(np.float32)
    start = np.random.default_rng(seed).standard_normal((500, 432), np.float32)
    theirs = clusters.explained(white, clusters.spherical_kmeans(white, start, 10))
    ratio = clusters.explained(white, preprocessing.normalize(ours.centres_)) / theirs
    target.at_least("kmeans, spherical: CIFAR-10 energy explained over NumPy's", ratio, 0.98)


@pytest.mark.full
@pytest.mark.timeout(3600)
@pytest.mark.fastest("xla")
def test_kmeans_cifar_features(mode: str, seed: int, target: Target, picture: Picture) -> None:
    train, test = cifar.splits()
    features = PatchFeatures(1600, mode=mode, random_state=seed).fit(train.X)
    picture(
        "kmeans_patches",
        lambda: pictures.weights({"6 x 6 centroids": features.patches_[:200]}, columns=20),
    )
    # The root evens out sums that a few strong edges dominate.
    scaler = preprocessing.StandardScaler(copy=False)
    model = SoftmaxClassifier(l2=1e-3, learning_rate=0.005, epochs=60, batch_size=250)
    model.set_params(standardize=False, random_state=seed)
    model.fit(scaler.fit_transform(np.sqrt(features.transform(train.X))), train.y)
    accuracy = model.score(scaler.transform(np.sqrt(features.transform(test.X))), test.y)
    target.at_least("kmeans, 1,600 features: CIFAR-10 test accuracy", accuracy, 0.765)
