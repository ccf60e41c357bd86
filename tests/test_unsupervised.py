"""Awkward input gives the right result or an error that names the cause, and never NaN."""

import lzma
import pickle

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from reference import (
    PCA,
    TSNE,
    Autoencoder,
    Forecaster,
    KMeans,
    PatchFeatures,
    PPMIVectors,
    UnknownWordError,
    Word2Vec,
    corpus,
    pictures,
)
from reference.corpus import Corpus
from reference.neighbours import nearest_neighbours

RNG = np.random.default_rng(0)
SAME = np.full((40, 3), 7.0)
REPEATED = np.c_[np.repeat(RNG.random((4, 2)), 10, axis=0), np.ones(40)]
TEXT = "the café sat on the mat\nthe dog sat on the log\n" * 30


@pytest.mark.parametrize("X", [SAME, REPEATED], ids=["constant", "duplicates"])
@pytest.mark.parametrize(
    "model",
    [
        PCA(whiten=True, solver="svd"),
        PCA(whiten=True, solver="covariance"),
        Autoencoder(2, kl=1, epochs=3, mode="eager"),
        TSNE(5, max_iter=20, mode="eager"),
        TSNE(5, method="fft", max_iter=20, mode="eager"),
        KMeans(1, mode="eager"),
    ],
    ids=repr,
)
def test_constant_columns_and_duplicate_rows(model, X):
    assert np.abs(model.fit_transform(X)).max() < 1e3


@pytest.mark.parametrize(
    ("fit", "cause"),
    [
        (
            lambda: KMeans(5, mode="eager").fit(REPEATED),
            "4 distinct points, fewer than n_clusters=5",
        ),
        (lambda: KMeans(50).fit(REPEATED), "n_samples=40"),
        (lambda: TSNE(40).fit(REPEATED), "perplexity=40 must be under the 40 samples"),
        (lambda: TSNE(method="exact").fit(np.zeros((5001, 2))), "up to 5000 samples"),
        (lambda: PCA(4).fit(REPEATED), "n_components=4 exceeds"),
        (lambda: PCA().fit(np.float32(RNG.random((99, 2)) * 1e30)), "overflow"),
        (lambda: PatchFeatures(9).fit(np.zeros((1, 7, 7))), "4 patches are too few"),
        (lambda: Forecaster().fit(np.arange(30)), "over 36 values"),
        (lambda: Word2Vec().fit([]), "the corpus is empty"),
        (lambda: Word2Vec().fit(["all words differ"]), "0 occur min_count=5 times"),
        (lambda: Word2Vec().fit(["one", "two"] * 9), "no line of the corpus holds two words"),
    ],
)
def test_an_impossible_request_names_the_cause(fit, cause):
    with pytest.raises(ValueError, match=cause):
        fit()


def test_as_many_clusters_as_distinct_points():
    assert KMeans(4, init="random", mode="eager", random_state=0).fit(REPEATED).inertia_ < 1e-9


def test_a_weak_component_survives_by_default():
    X = np.float32(RNG.standard_normal((500, 2)) * [1, 1e-4] @ [[0.6, 0.8], [-0.8, 0.6]])
    np.testing.assert_allclose(PCA().fit(X).explained_variance_[1], 1e-8, rtol=0.2)


@given(samples=st.integers(3, 400), count=st.integers(1, 6), seed=st.integers(0, 99))
def test_nearest_neighbours_are_exact(samples, count, seed):
    X, count = (
        np.random.default_rng(seed).integers(9, size=(samples, 3)) * 1.0,
        min(count, samples - 1),
    )
    indices, distances = nearest_neighbours(tf.constant(X), count, "eager")
    assert np.array_equal(distances, np.sort(cdist(X, X, "sqeuclidean"))[:, 1 : count + 1])
    assert not np.any(indices == np.arange(samples)[:, None])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", TEXT.encode()),
        ("windows.txt", TEXT.replace("\n", "\r\n\r\n").encode("cp1252")),
        ("marked.txt", TEXT.replace(" ", " \t").encode("utf-8-sig")),
        ("wide.txt", TEXT.encode("utf-16")),
        ("packed.txt.xz", lzma.compress(TEXT.strip().encode())),
    ],
)
def test_a_corpus_reads_the_same_however_it_was_saved(name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "_READ_BYTES", 7)  # which cuts words and letters in two
    (tmp_path / name).write_bytes(content)
    got, expected = Corpus.read(tmp_path / name, 5), Corpus.read(TEXT.splitlines(), 5)
    assert got.words == expected.words
    assert np.array_equal(got.ids, expected.ids)
    assert np.array_equal(np.diff(got.lines) > 0, np.diff(expected.lines) > 0)


@pytest.mark.parametrize(
    "model",
    [
        Word2Vec(8, sample=0, epochs=20, mode="graph", random_state=0),
        Word2Vec(
            8, sample=0, epochs=20, architecture="cbow", loss="nce", mode="graph", random_state=0
        ),
        PPMIVectors(3, random_state=0),
    ],
    ids=repr,
)
def test_words_in_like_places_get_like_vectors(model):
    model = pickle.loads(pickle.dumps(model.fit(["x cat y", "x dog y", "u car v", "u bus v"] * 50)))
    assert "dog" in dict(model.most_similar("cat", 3))
    assert dict(model.most_similar("cat"))["dog"] > 0.9
    assert model.analogy("cat", "dog", "car") not in ("cat", "dog", "car")
    with pytest.raises(UnknownWordError, match=r"'Cat' is not among.*'cat' is"):
        model.most_similar("Cat")


def test_a_saved_embedding_is_drawn_at_any_spacing():
    embedding, images = RNG.random((500, 2)), np.ones((500, 4, 4))
    wide, close = (pictures.image_map(embedding, images, spacing=s) for s in (0.25, 0.1))
    assert len(wide.axes[0].images[0].get_array()) <= 20 < len(close.axes[0].images[0].get_array())
