"""L-BFGS and nonlinear conjugate gradient: SciPy steers, TensorFlow supplies the gradients."""

import warnings

import numpy as np
import scipy.optimize
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from reference.checkpoints import History
from reference.modes import staged
from reference.objective import Batch, Model, Objective
from reference.tensors import Array

METHODS = {"lbfgs": "L-BFGS-B", "cg": "CG"}


def minimize(
    objective: Objective,
    model: Model,
    data: Batch,
    *,
    method: str,
    iterations: int,
    tolerance: float,
    mode: str,
    validation: Batch | None = None,
    patience: int = 5,
) -> tuple[Model, History]:
    """Iterate until the whole gradient is within `tolerance`, or stop early as `train` does."""
    leaves = tf.nest.flatten(model.params)
    evaluate = staged(_loss_and_flat_gradient, mode, objective)
    history = History()
    best = np.concatenate([np.ravel(leaf) for leaf in leaves]).astype(np.float64)

    def on_device(vector: Array) -> tf.Tensor:
        return tf.constant(vector.astype(leaves[0].dtype.name))

    def loss_and_gradient(vector: Array) -> tuple[float, Array]:
        loss, gradient = evaluate(model, on_device(vector), data)
        return float(loss), np.asarray(gradient, np.float64)

    def after_iteration(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        nonlocal best
        history.loss.append(float(intermediate_result.fun))
        if validation is not None:
            current = _with_params(model, on_device(intermediate_result.x))
            history.validation_loss.append(float(objective.loss(current, validation, None)[0]))
            stale_iterations = int(np.argmin(history.validation_loss[::-1]))
            if stale_iterations >= patience:
                raise StopIteration
            if stale_iterations:
                return
        best = intermediate_result.x.copy()

    options = {"maxiter": iterations, "gtol": tolerance} | (
        {"ftol": 0} if method == "lbfgs" else {}
    )
    # Idle BLAS threads spin on the cores that TensorFlow needs.
    with threadpool_limits(1, "blas"):
        result = scipy.optimize.minimize(
            loss_and_gradient,
            best,
            jac=True,
            method=METHODS[method],
            callback=after_iteration,
            options=options,
        )
    if result.nit >= iterations:
        message = f"{method} had not converged after {iterations} iterations; raise epochs"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return _with_params(model, on_device(best)), history


def _with_params(model: Model, vector: tf.Tensor) -> Model:
    leaves = tf.nest.flatten(model.params)
    pieces = tf.split(vector, [leaf.shape.num_elements() for leaf in leaves])
    shaped = [tf.reshape(piece, leaf.shape) for piece, leaf in zip(pieces, leaves, strict=True)]
    return model._replace(params=tf.nest.pack_sequence_as(model.params, shaped))


def _loss_and_flat_gradient(
    objective: Objective, model: Model, vector: tf.Tensor, data: Batch
) -> tuple[tf.Tensor, tf.Tensor]:
    loss, gradients, _ = objective.gradients(_with_params(model, vector), data, None)
    return loss, tf.concat([tf.reshape(g, [-1]) for g in tf.nest.flatten(gradients)], axis=0)
