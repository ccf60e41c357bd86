"""A classifier's scores. With over two classes, each is a mean of one against the rest."""

import tensorflow as tf


def confusion(truth: tf.Tensor, predicted: tf.Tensor, classes: int) -> tf.Tensor:
    """A row for each true class, and a column for each predicted one."""
    cells = tf.cast(truth, tf.int32) * classes + tf.cast(predicted, tf.int32)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(cells, tf.float64), cells, classes**2)
    return tf.reshape(counts, [classes, classes])


def auc(positive: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """The chance that a positive outscores a negative, with a tie counting half."""
    negatives = tf.sort(scores[~positive])
    below, up_to = (
        tf.searchsorted(negatives, scores[positive], side) for side in ("left", "right")
    )
    beaten = (tf.cast(below, tf.float64) + tf.cast(up_to, tf.float64)) / 2
    return tf.reduce_mean(beaten) / tf.cast(tf.size(negatives), tf.float64)


def scores(truth: tf.Tensor, probabilities: tf.Tensor) -> dict[str, float]:
    """With two classes, the second is the positive one."""
    classes = probabilities.shape[1]
    counts = confusion(truth, tf.argmax(probabilities, axis=1), classes)
    right, true, called = tf.linalg.diag_part(counts), *(tf.reduce_sum(counts, a) for a in (1, 0))
    scored = [1] if classes == 2 else [k for k in range(classes) if true[k] + called[k] > 0]
    areas = [auc(tf.equal(truth, k), probabilities[:, k]) for k in scored if true[k] > 0]
    return {
        "accuracy": float(tf.reduce_sum(right) / tf.reduce_sum(counts)),
        "precision": float(tf.reduce_mean(tf.gather(tf.math.divide_no_nan(right, called), scored))),
        "recall": float(tf.reduce_mean(tf.gather(tf.math.divide_no_nan(right, true), scored))),
        "auc": float(tf.reduce_mean(areas)) if areas else float("nan"),
    }
