"""Points against centres, both as rows. Callers pass the points a tile at a time."""

import tensorflow as tf


def closeness(points: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
    """`x.c - |c|**2 / 2`, which ranks the centres as `-|x - c|**2` does, in one product."""
    products = tf.matmul(points, tf.transpose(centres))
    return tf.nn.bias_add(products, -tf.reduce_sum(tf.square(centres), axis=1) / 2)


def squared_distances(points: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
    lengths = tf.reduce_sum(tf.square(points), axis=1, keepdims=True)
    return tf.maximum(lengths - 2 * closeness(points, centres), 0)  # rounding can go below


def nearest(points: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
    return tf.argmax(closeness(points, centres), axis=1, output_type=tf.int32)


def assign(points: tf.Tensor, centres: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each point's nearest centre, and its squared distance from it, with no cancellation."""
    labels = nearest(points, centres)
    return labels, tf.reduce_sum(tf.math.squared_difference(points, tf.gather(centres, labels)), 1)


def tally(
    points: tf.Tensor, centres: tf.Tensor, sums: tf.Tensor, counts: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Add each point to the sum and the count of its nearest centre."""
    labels, clusters = nearest(points, centres), centres.shape[0]
    sums += tf.math.unsorted_segment_sum(points, labels, clusters)
    return sums, counts + tf.math.unsorted_segment_sum(tf.ones_like(labels), labels, clusters)


def spherical_tally(points: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
    """Coates and Ng's step: a point joins the line it projects furthest on, with that weight."""
    projections = tf.matmul(points, directions, transpose_b=True)
    labels = tf.argmax(tf.abs(projections), axis=1, output_type=tf.int32)
    weights = tf.gather(projections, labels, batch_dims=1)
    return tf.math.unsorted_segment_sum(points * weights[:, None], labels, directions.shape[0])


def triangle(points: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
    """How much nearer each centre is than the average one, or 0. About half come out 0."""
    distances = tf.sqrt(squared_distances(points, centres))
    return tf.nn.relu(tf.reduce_mean(distances, axis=1, keepdims=True) - distances)
