"""Pictures of supervised training and its results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reference import metrics
from reference.activations import ACTIVATIONS
from reference.tensors import Array


def _axes(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((7, 4.5), layout="constrained")
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def learning_curves(model: Any) -> Figure:
    """Of any estimator that the training loop fitted."""
    figure, axes = _axes("epoch", "loss")
    held_out = getattr(model, "validation_loss_curve_", [])
    for name, curve in {"training": model.loss_curve_, "validation": held_out}.items():
        if curve:
            axes.plot(np.arange(len(curve)) + 1, curve, marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def activations() -> Figure:
    (figure, axes), x = _axes("input", "output"), np.linspace(-4, 4, 201)
    for name, activation in ACTIVATIONS.items():
        axes.plot(x, activation.function(x), "--" if name == "leaky_relu" else "-", label=name)
    axes.set_ylim(-1.2, 2.5)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def confusion(truth: Array, predicted: Array) -> Figure:
    """Only the mistakes are shaded: the right answers would drown them."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    counts = np.asarray(metrics.confusion(codes[: len(truth)], codes[len(truth) :], len(classes)))
    figure, axes = _axes("predicted", "true")
    mistakes = counts * (1 - np.eye(len(classes)))
    axes.imshow(mistakes, cmap="Reds", vmax=1.5 * mistakes.max() or 1)
    for row, column in np.argwhere(counts):
        axes.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", size=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(classes)), list(map(str, classes)), parse_math=False)
    return figure


def gates(sequence: Array, by_name: Mapping[str, Array], sample: int = 0) -> Figure:
    """One sample's input, above each of `RecurrentRegressor.gates` as units against time."""
    figure = Figure((8, 1.4 * (1 + len(by_name))), layout="constrained")
    top, *rest = figure.subplots(1 + len(by_name), sharex=True)
    top.plot(sequence[sample], marker=".")
    top.set_ylabel("sequence")
    for axes, (name, values) in zip(rest, by_name.items(), strict=True):
        reach = np.abs(values[sample]).max()
        signed = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        style = signed if name in ("hidden", "cell") else {"vmin": 0, "vmax": 1}
        figure.colorbar(axes.imshow(values[sample].T, aspect="auto", **style))
        axes.set_ylabel(name)
    rest[-1].set_xlabel("step")
    return figure


def forecast(past: Array, truth: Array, forecasts: Mapping[str, Sequence[float] | Array]) -> Figure:
    figure, axes = _axes("step", "value")
    axes.plot(np.arange(-len(past), len(truth)), np.concatenate([past, truth]), "k", label="truth")
    for name, values in forecasts.items():
        axes.plot(values, label=name)
    axes.axvline(-0.5, color="grey", linestyle=":")
    axes.legend()
    return figure
