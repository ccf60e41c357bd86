"""The values that estimators accept, in the form that scikit-learn validates."""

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


def generator(random_state: RandomState) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")
FRACTION_OR_ZERO = Interval(Real, 0, 1, closed="left")

TRAINING: dict[str, Any] = {
    "optimizer": [one_of(OPTIMIZERS), *OPTIMIZER_TYPES],
    "learning_rate": [POSITIVE, None],
    "schedule": [one_of(SCHEDULES)],
    "epochs": [COUNT, None],
    "clip_norm": [POSITIVE, None],
    "mode": [one_of(MODES)],
    "dtype": [one_of(["float32", "float64"]), Options(type, {np.float32, np.float64})],
    "random_state": ["random_state"],
}
