"""Word vectors by counting: positive pointwise mutual information, compressed by an SVD."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse
import tensorflow as tf
from sklearn.base import BaseEstimator

from reference import parameters
from reference.corpus import Corpus, Text
from reference.word_vectors import WordVectors

_CONTEXT_POWER = 0.75  # Levy, Goldberg and Dagan: without it, rare contexts score too high
_SPARE_DIRECTIONS, _POWER_STEPS = 20, 4


def cooccurrences(corpus: Corpus, window: int) -> scipy.sparse.csr_array:
    """How often each two words stand near each other, the nearer the more, as in word2vec."""
    shape = (len(corpus.words),) * 2
    counts = scipy.sparse.csr_array(shape, dtype=np.float32)
    for gap in range(1, window + 1):
        same_line = corpus.lines[gap:] == corpus.lines[:-gap]
        pairs = corpus.ids[gap:][same_line], corpus.ids[:-gap][same_line]
        weights = np.full(len(pairs[0]), 1 - (gap - 1) / window, np.float32)
        counts += scipy.sparse.csr_array((weights, pairs), shape)
    return counts + counts.T


def positive_pmi(counts: scipy.sparse.csr_array) -> tf.SparseTensor:
    """log(P(word, context) / (P(word) P(context))), where that is above 0."""
    pairs, totals = counts.tocoo(), np.ravel(counts.sum(axis=1))
    contexts = totals**_CONTEXT_POWER / np.sum(totals**_CONTEXT_POWER)
    pmi = tf.math.log(pairs.data / (totals[pairs.row] * contexts[pairs.col]))
    places = np.stack([pairs.row, pairs.col], axis=1).astype(np.int64)[np.asarray(pmi > 0)]
    return tf.SparseTensor(places, pmi[pmi > 0], counts.shape)


class PPMIVectors(WordVectors, BaseEstimator):  # type: ignore[misc]
    """The baseline for word2vec, which factorises much the same matrix without building it."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "dimensions": [parameters.COUNT],
        "window": [parameters.COUNT],
        "min_count": [parameters.COUNT],
        "encoding": [str, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        dimensions: int = 100,
        *,
        window: int = 5,
        min_count: int = 5,
        encoding: str | None = None,
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, corpus: Text, y: None = None) -> "PPMIVectors":
        self._validate_params()
        text = Corpus.read(corpus, self.min_count, self.encoding)
        if self.dimensions > len(text.words):
            raise ValueError(f"dimensions={self.dimensions} exceeds the {len(text.words)} words")
        matrix = positive_pmi(cooccurrences(text, self.window))

        def times(x: tf.Tensor, transposed: bool = False) -> tf.Tensor:
            return tf.sparse.sparse_dense_matmul(matrix, x, adjoint_a=transposed)

        # A randomised SVD (Halko, Martinsson and Tropp): find the range, then factorise within it.
        shape = len(text.words), self.dimensions + _SPARE_DIRECTIONS
        basis = parameters.generator(self.random_state).standard_normal(shape, np.float32)
        for _ in range(_POWER_STEPS):
            basis = tf.linalg.qr(times(times(basis, transposed=True)))[0]
        values, rotation, _ = tf.linalg.svd(
            tf.transpose(tf.linalg.qr(times(basis, transposed=True))[1])
        )
        # The root of the singular values, as word2vec shares them between its two tables.
        vectors = (basis @ rotation * tf.sqrt(values))[:, : self.dimensions]
        self.singular_values_ = np.array(values[: self.dimensions])
        self._set_vectors(text.words, np.array(vectors))
        return self
