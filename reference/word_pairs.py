"""word2vec's arithmetic: tell the words of a context from noise words, by logistic regression.

Pair by pair that is bound by memory. A block of neighbouring words shares its context and its
noise words, so all its pairs are one small matrix product, with a mask for the window.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from reference.layers import random_bits
from reference.objective import Batch, Model, Objective
from reference.tensors import Array, Tree

_NOISE_POWER = 0.75
_TABLE_BITS = 20
_REPORTED_BLOCKS = 2


class Pairs(NamedTuple):
    """Of a batch of blocks. Each centre is scored against each target: its block's, then noise."""

    sources: tf.Tensor  # (blocks, words) ids into the input vectors
    targets: tf.Tensor  # (blocks, targets) ids into the output vectors
    context: tf.Tensor  # (blocks, targets, centres): the weight of each in a centre's window
    true: tf.Tensor  # the same shape: how often the pair counts as seen
    weight: tf.Tensor  # and as either seen or noise


@dataclass(frozen=True, kw_only=True)
class WordPairs(Objective):
    """Params are (input, output) vectors. The loss is summed, so that a rate is gensim's."""

    cbow: bool
    window: int
    negatives: int  # for each true pair
    shared_noise: int = 16  # drawn for each block, and weighted to count as `negatives`
    nce: bool = False
    longest_gradient: float | None = None  # of one element in one block

    def initial(
        self, rng: np.random.Generator, counts: Array, dimensions: int, dtype: str
    ) -> Model:
        noise = counts**_NOISE_POWER / np.sum(counts**_NOISE_POWER)
        slots = 2 ** max(_TABLE_BITS, (8 * len(counts)).bit_length())
        table = np.searchsorted(np.cumsum(noise)[:-1], (np.arange(slots) + 0.5) / slots)
        # NCE scores a pair against the odds of drawing it as noise, so that exp(score) / words
        # becomes its probability. Negative sampling drops that term, and gives up on that.
        offsets = -np.log(self.negatives * noise * len(counts)) * self.nce
        vectors = (rng.random((len(counts), dimensions), np.float32) * 2 - 1) / dimensions
        params = tf.constant(vectors, dtype), tf.zeros(vectors.shape, dtype)
        return Model(params, (tf.constant(table, tf.int32), tf.constant(offsets, dtype)))

    def noise(self, model: Model, blocks: int, key: tf.Tensor) -> tf.Tensor:
        """Drawn on the device, from a table in which each word fills its share of the slots."""
        table = model.buffers[0]
        bits = random_bits([blocks, self.shared_noise], key)
        return tf.gather(table, tf.bitwise.bitwise_and(bits, table.shape[0] - 1))

    def pairs(self, batch: Batch, noise: tf.Tensor, dtype: tf.DType) -> Pairs:
        (words, lines), middle, drawn = batch, slice(self.window, -self.window), noise.shape[1]
        places = np.arange(words.shape[1] + drawn)[:, None]
        distance, is_noise = (
            np.abs(places - places[: words.shape[1]][middle].T),
            places >= words.shape[1],
        )
        # word2vec draws a shorter window for each word. These are its odds of reaching that far.
        reach = np.maximum(1 - (distance - 1) / self.window, 0) * (distance > 0) * ~is_noise
        # Padding is on line -1, and must match nothing, not even itself.
        own_line = tf.where(lines[:, None, middle] < 0, -2, lines[:, None, middle])
        same_line = tf.pad(lines, [[0, 0], [0, drawn]])[:, :, None] == own_line
        true = context = tf.where(same_line, tf.constant(reach, dtype), tf.constant(0, dtype))
        seen = tf.reduce_sum(context, axis=1, keepdims=True)
        if self.cbow:
            seen = tf.sign(seen)
            true = seen * tf.constant(1.0 * (distance == 0), dtype)
        weight = true + seen * tf.constant(is_noise * self.negatives / drawn, dtype)
        sources = words if self.cbow else words[:, middle]
        return Pairs(sources, tf.concat([words, noise], axis=1), context, true, weight)

    def scores(self, model: Model, pairs: Pairs) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Also the centres' and the targets' vectors."""
        centres, targets = map(tf.gather, model.params, pairs[:2])
        if self.cbow:
            context = pairs.context[:, : centres.shape[1]]
            shares = tf.math.divide_no_nan(context, tf.reduce_sum(context, axis=1, keepdims=True))
            centres = tf.matmul(shares, centres, transpose_a=True)
        scores = tf.matmul(targets, centres, transpose_b=True)
        if self.nce:
            scores += tf.gather(model.buffers[1], pairs.targets)[:, :, None]
        return scores, centres, targets

    def total_loss(self, scores: tf.Tensor, pairs: Pairs) -> tf.Tensor:
        """-log sigmoid(s) for a true pair, and -log sigmoid(-s) for noise."""
        return tf.reduce_sum(pairs.weight * tf.nn.softplus(scores) - pairs.true * scores)

    def slopes(self, model: Model, pairs: Pairs) -> tuple[tf.Tensor, Tree]:
        """The scores, and the gradient of `total_loss` for just the vectors in use.

        As in word2vec, CBOW gives each context word the mean's whole gradient, and not its share.
        """
        scores, centres, targets = self.scores(model, pairs)
        error = pairs.weight * tf.sigmoid(scores) - pairs.true
        for_sources, for_targets = tf.matmul(error, targets, transpose_a=True), error @ centres
        if self.cbow:
            for_sources = pairs.context[:, : pairs.sources.shape[1]] @ for_sources
        rows = zip((for_sources, for_targets), pairs[:2], model.params, strict=True)
        return scores, tuple(
            tf.IndexedSlices(
                self._clipped(tf.reshape(g, [-1, g.shape[2]])), tf.reshape(ids, [-1]), table.shape
            )
            for g, ids, table in rows
        )

    def _clipped(self, rows: tf.Tensor) -> tf.Tensor:
        """A frequent word gathers many pairs' steps at once, which could overshoot."""
        if self.longest_gradient is None:
            return rows
        return tf.clip_by_value(rows, -self.longest_gradient, self.longest_gradient)

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        """For each true pair."""
        key = tf.constant(0, tf.uint64) if key is None else key
        pairs = self.pairs(batch, self.noise(model, batch[0].shape[0], key), model.params[0].dtype)
        return self._mean_loss(self.scores(model, pairs)[0], pairs), model.buffers

    def gradients(
        self, model: Model, batch: Batch, key: tf.Tensor | None
    ) -> tuple[tf.Tensor, Tree, Tree]:
        pairs = self.pairs(batch, self.noise(model, batch[0].shape[0], key), model.params[0].dtype)
        scores, slopes = self.slopes(model, pairs)
        # Its logarithms would cost as much as the step, so the loss is from a few blocks.
        few = slice(_REPORTED_BLOCKS)
        reported = pairs._replace(true=pairs.true[few], weight=pairs.weight[few])
        return self._mean_loss(scores[few], reported), slopes, model.buffers

    def _mean_loss(self, scores: tf.Tensor, pairs: Pairs) -> tf.Tensor:
        return tf.math.divide_no_nan(self.total_loss(scores, pairs), tf.reduce_sum(pairs.true))
