"""Log training for TensorBoard: the model's graph, the losses, and a histogram of each weight."""

import os

import tensorflow as tf

from reference.checkpoints import Progress
from reference.objective import Batch, Model, Objective


class Summaries:
    def __init__(
        self, folder: str | os.PathLike[str], objective: Objective, model: Model, batch: Batch
    ) -> None:
        def loss(model: Model, batch: Batch) -> tf.Tensor:
            return objective.loss(model, batch, None)[0]

        with tf.device("CPU:0"):
            self.writer = tf.summary.create_file_writer(os.fspath(folder))
            with self.writer.as_default():
                tf.summary.graph(tf.function(loss).get_concrete_function(model, batch).graph)

    def write(self, progress: Progress) -> None:
        history = progress.history
        with tf.device("CPU:0"), self.writer.as_default(step=len(history.loss)):
            for name, curve in vars(history).items():
                if curve:
                    tf.summary.scalar(name, curve[-1])
            for index, weights in enumerate(tf.nest.flatten(progress.model.params)):
                tf.summary.histogram(f"weights/{index}", weights)
            self.writer.flush()
