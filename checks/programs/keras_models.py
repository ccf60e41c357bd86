"""Whole Keras models: fit, evaluate, predict, save and load."""

import tempfile
from typing import Any

import numpy as np
import tensorflow as tf


def linear_model(mode: str, kernel: tf.Tensor, optimizer: Any, **options: Any) -> Any:
    keras, l2 = tf.keras, options.pop("l2", 0.0)
    dense = keras.layers.Dense(1, use_bias=False, kernel_regularizer=keras.regularizers.L2(l2))
    model = keras.Sequential([keras.Input(kernel.shape[:1]), dense])
    model.set_weights([np.asarray(kernel)])
    modes = {"run_eagerly": mode == "eager", "jit_compile": mode == "xla"}
    model.compile(optimizer, "mse", **modes, **options)
    return model


def fitted(mode: str, kernel: tf.Tensor, x: tf.Tensor, y: tf.Tensor, **options: Any) -> Any:
    """The kernel after two unshuffled epochs of gradient descent in batches of four."""
    compiling = {key: options.pop(key) for key in ("l2", "steps_per_execution") if key in options}
    model = linear_model(mode, kernel, tf.keras.optimizers.SGD(0.125), **compiling)
    model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0, **options)
    return model.get_weights()[0]


def evaluated(mode: str, kernel: tf.Tensor, x: tf.Tensor, y: tf.Tensor, weights: Any) -> Any:
    """Loss, metric, weighted metric and predictions, over batches of which the last is short."""
    metrics = tf.keras.metrics.MeanAbsoluteError
    model = linear_model(
        mode, kernel, "sgd", metrics=[metrics(name="plain")], weighted_metrics=[metrics(name="w")]
    )
    scores = model.evaluate(x, y, 4, verbose=0, sample_weight=weights, return_dict=True)
    figures = [np.float32(scores[name]) for name in ("loss", "plain", "w")]
    return [*figures, model.predict(x, batch_size=4, verbose=0)]


def embedding_fitted(mode: str, table: tf.Tensor, ids: tf.Tensor, y: tf.Tensor) -> Any:
    keras = tf.keras
    model = keras.Sequential([keras.Input((), dtype="int32"), keras.layers.Embedding(*table.shape)])
    model.set_weights([np.asarray(table)])
    adam = keras.optimizers.Adam(0.125, beta_1=0.75, beta_2=0.875, epsilon=2.0**-10)
    model.compile(adam, "mse", run_eagerly=mode == "eager", jit_compile=mode == "xla")
    model.fit(ids, y, batch_size=len(y), verbose=0)
    return model.get_weights()[0]


def resumed(form: str, kernel: tf.Tensor, x: tf.Tensor, y: tf.Tensor) -> Any:
    """The kernel after two Adam steps, with the model saved and loaded between them."""

    def fresh(kernel: tf.Tensor) -> Any:
        adam = tf.keras.optimizers.Adam(0.125, beta_1=0.75, beta_2=0.875, epsilon=2.0**-10)
        return linear_model("eager", kernel, adam)

    model = fresh(kernel)
    model.train_on_batch(x, y)
    with tempfile.TemporaryDirectory() as folder:
        if form == "checkpoint":
            path = tf.train.Checkpoint(model=model, optimizer=model.optimizer).write(f"{folder}/c")
            model = fresh(kernel * 0)
            model.train_on_batch(x, -y)
            tf.train.Checkpoint(model=model, optimizer=model.optimizer).read(path).expect_partial()
        else:
            keras_3 = hasattr(tf.keras, "ops")  # Keras 2's default format is a SavedModel folder
            path = f"{folder}/model{'.keras' if form == 'keras' or keras_3 else ''}"
            model.save(path)
            model = tf.keras.models.load_model(path)
    model.train_on_batch(x, y)
    return model.get_weights()[0]


def reloaded_predictions(suffix: str, kernel: tf.Tensor, x: tf.Tensor) -> Any:
    model = linear_model("eager", kernel, "sgd")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model{suffix}"
        if suffix == ".weights.h5":
            model.save_weights(path)
            model = linear_model("eager", kernel * 0, "sgd")
            model.load_weights(path)
            return model(x)
        if suffix:
            model.save(path)
            return tf.keras.models.load_model(path, compile=False)(x)
        module = tf.Module()
        module.kernel = tf.Variable(kernel)
        module.f = tf.function(lambda x: x @ module.kernel, [tf.TensorSpec(x.shape)], False)
        tf.saved_model.save(module, path)
        loaded = tf.saved_model.load(path)
        return loaded.f(x)
