"""Drive one Keras layer, optimizer or metric."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from checks.programs.calls import staged


def layer(mode: str, watched: list[int], make: Callable[[], Any], **options: Any) -> Any:
    """A function of the layer's input, then its weights, then an upstream gradient if watched.

    With `masked`, a mask follows the input. With `report`, the weights afterwards are returned too.
    `twice` passes the input as two arguments, for self-attention.
    """
    masked, report = options.pop("masked", False), options.pop("report", False)
    twice = options.pop("twice", False)
    built: dict[str, Any] = {}

    def forward(subject: Any, data: list[tf.Tensor]) -> list[tf.Tensor]:
        mask = {"mask": data[1]} if masked else {}
        return list(tf.nest.flatten(subject(*data[:1] * (1 + twice), **mask, **options)))

    def step(subject: Any, data: list[tf.Tensor], upstream: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(data[0] if 0 in watched else [])
            outputs = forward(subject, data)
        if report:
            outputs += [tf.convert_to_tensor(weight) for weight in subject.non_trainable_weights]
        if watched:
            sources = [[*data, *subject.weights][index] for index in watched]
            outputs += map(tf.convert_to_tensor, tape.gradient(outputs[0], sources, upstream))
        return outputs

    def run(*tensors: tf.Tensor) -> Any:
        data, weights = list(tensors[: 1 + masked]), tensors[1 + masked : -1 if watched else None]
        shapes = str([tensor.shape for tensor in tensors])
        if shapes not in built:
            subject = make()
            forward(subject, data)
            built[shapes] = subject, staged(mode, lambda *inputs: step(subject, *inputs))
        subject, function = built[shapes]
        subject.set_weights([np.asarray(weight) for weight in weights])
        return function(data, tensors[-1])

    return run


def optimizer_steps(mode: str, make: Callable[[], Any], shape: list[int]) -> Any:
    """Apply each gradient in turn, as rows of the table if `ids` are given. Return the table.

    Every run rewinds the one optimizer, since a new one would be compiled anew.
    """
    # NaN marks the table, and any copy of it that the optimizer takes for a moving average.
    table, optimizer = tf.Variable(tf.fill(shape, np.nan)), make()
    optimizer.build([table])
    unlisted = [value for value in vars(optimizer).values() if isinstance(value, tf.Variable)]
    fresh = [(variable, variable.numpy()) for variable in [table, *optimizer.variables, *unlisted]]

    def step(gradient: tf.Tensor, ids: tf.Tensor | None) -> None:
        if ids is not None:
            gradient = tf.IndexedSlices(gradient, ids, tf.shape(table))
        optimizer.apply_gradients([(gradient, table)])

    function = staged(mode, step)

    def run(start: tf.Tensor, gradients: tf.Tensor, ids: tf.Tensor | None = None) -> tf.Tensor:
        for variable, value in fresh:
            variable.assign(start if np.isnan(value).any() else value)
        for gradient in gradients:
            function(gradient, ids)
        if optimizer.use_ema:
            optimizer.finalize_variable_values([table])
        return table.read_value()

    return run


def metric_over_batches(mode: str, make: Callable[[], Any]) -> Any:
    """Each input's first axis counts batches. A first pass is thrown away, to test the reset."""

    def run(*tensors: tf.Tensor) -> Any:
        metric = make()

        def update(*batch: tf.Tensor) -> None:
            metric.update_state(*batch)

        function, batches = staged(mode, update), list(zip(*tensors, strict=True))
        function(*batches[0])
        metric.reset_state()
        for batch in batches:
            function(*batch)
        return metric.result()

    return run


def training_differs(mode: str, make: Callable[[], Any]) -> Any:
    """Whether training changes the output, and whether inference repeats itself."""

    def run(x: tf.Tensor) -> Any:
        subject = make()
        plain = subject(x)
        train, infer = (staged(mode, lambda x, t=t: subject(x, training=t)) for t in (True, False))
        close = [np.allclose(function(x), plain, atol=1e-4) for function in (train, infer)]
        return np.array([not close[0], close[1]])

    return run
