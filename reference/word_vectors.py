"""What can be asked of word vectors, however they were made."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from sklearn.utils.validation import check_is_fitted

from reference.tensors import Array, by_blocks


class UnknownWordError(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class WordVectors:
    """For an estimator that fits `words_`, the most frequent first, and `vectors_`."""

    words_: list[str]
    vectors_: Array
    min_count: int

    def transform(self, words: Sequence[str]) -> Array:
        """(words, dimensions)."""
        indices = self._indices(words)
        return np.asarray(self.vectors_[indices])

    def most_similar(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words by cosine, with their cosines."""
        (index,) = self._indices([word])
        cosines = tf.linalg.matvec(self._unit_, self._unit_[index])
        best, indices = map(np.asarray, tf.math.top_k(cosines, min(count + 1, len(self.words_))))
        others = zip(indices, best, strict=True)
        return [(self.words_[i], float(cosine)) for i, cosine in others if i != index][:count]

    def analogy(self, a: str, b: str, c: str) -> str:
        """The word that is to `c` as `b` is to `a`: man, king, woman gives queen."""
        return self.analogies([(a, b, c)])[0]

    def analogies(self, questions: Sequence[Sequence[str]]) -> list[str]:
        asked = self._indices([word for question in questions for word in question]).reshape(-1, 3)
        unit = tf.constant(self._unit_)
        if len(self.words_) < 4:
            raise ValueError("an analogy needs a vocabulary of four words or more")

        def answer(rows: Array) -> Array:
            a, b, c = tf.unstack(tf.gather(unit, rows), axis=1)
            best = np.asarray(
                tf.math.top_k(tf.matmul(b - a + c, unit, transpose_b=True), 4).indices
            )
            is_new = (best[:, :, None] != rows[:, None]).all(axis=2)  # the nearest is often c
            return np.asarray(best[np.arange(len(rows)), is_new.argmax(axis=1)])

        return [self.words_[index] for index in by_blocks(answer, asked, 256)] if len(asked) else []

    def save_text(self, path: str | os.PathLike[str]) -> None:
        """In word2vec's text format, which gensim's `KeyedVectors.load_word2vec_format` reads."""
        check_is_fitted(self)
        if spaced := [word for word in self.words_ if len(word.split()) != 1]:
            raise ValueError(f"the format cannot hold {spaced[0]!r}, which is not one word")
        numbers = " %.9g" * self.vectors_.shape[1]
        with Path(path).expanduser().open("w", encoding="utf-8", newline="\n") as file:
            file.write("{} {}\n".format(*self.vectors_.shape))
            for word, vector in zip(self.words_, self.vectors_, strict=True):
                file.write(f"{word}{numbers % tuple(vector.tolist())}\n")

    def _set_vectors(self, words: list[str], vectors: Array) -> None:
        self.words_, self.vectors_ = words, vectors
        self._index_ = {word: index for index, word in enumerate(words)}
        self._unit_ = np.array(tf.math.l2_normalize(vectors, axis=1, epsilon=1e-30))

    def _indices(self, words: Sequence[str]) -> Array:
        check_is_fitted(self)
        words = [words] if isinstance(words, str) else words
        for word in (word for word in words if word not in self._index_):
            alike = difflib.get_close_matches(word.lower(), self.words_, 1)
            raise UnknownWordError(
                f"{word!r} is not among the words seen min_count={self.min_count} times"
                + "".join(f"; {spelling!r} is" for spelling in alike)
            )
        return np.array([self._index_[word] for word in words], np.int32)
