"""The values that estimators accept, in the form that scikit-learn validates."""

import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, Options, StrOptions

from reference.modes import MODES
from reference.optimizers import OPTIMIZER_TYPES, OPTIMIZERS
from reference.schedules import SCHEDULES

RandomState: TypeAlias = int | np.random.RandomState | None


def one_of(names: Iterable[str]) -> StrOptions:
    return StrOptions(set(names))


def store(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep a constructor's `locals()` unchanged, each under its own name, as scikit-learn asks."""
    vars(estimator).update({name: arguments[name] for name in estimator._get_param_names()})


def sizes(estimator: Any, name: str) -> tuple[int, ...]:
    """That parameter's one or several positive integers."""
    given = np.atleast_1d(getattr(estimator, name)).tolist()
    if not all(isinstance(size, Integral) and int(size) > 0 for size in given):
        raise ValueError(f"{name} must be positive integers, not {given}")
    return tuple(given)


def generator(random_state: RandomState) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def resumable_generator(estimator: Any) -> np.random.Generator:
    """A run that may be resumed must draw the same numbers again, even with no seed given."""
    unseeded = estimator.random_state is None and estimator.checkpoint is not None
    return generator(0 if unseeded else estimator.random_state)


COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")
FRACTION_OR_ZERO = Interval(Real, 0, 1, closed="left")

PLACES: dict[str, Any] = {name: [str, os.PathLike, None] for name in ("checkpoint", "log_dir")}
COMPUTING: dict[str, Any] = {
    "mode": [one_of(MODES)],
    "dtype": [one_of(["float32", "float64"]), Options(type, {np.float32, np.float64})],
    "random_state": ["random_state"],
}
TRAINING: dict[str, Any] = COMPUTING | {
    "optimizer": [one_of(OPTIMIZERS), *OPTIMIZER_TYPES],
    "learning_rate": [POSITIVE, None],
    "schedule": [one_of(SCHEDULES)],
    "epochs": [COUNT, None],
    "clip_norm": [POSITIVE, None],
}
