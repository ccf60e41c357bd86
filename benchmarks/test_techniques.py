"""Each registered recipe's training and inference, on every device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytest

from benchmarks.recipes import RECIPES, Recipe
from benchmarks.timing import Measure, Workload

pytestmark = pytest.mark.usefixtures("device")
_last_fitted: dict[str, Any] = {}  # spares inference a second training


def _training(recipe: Recipe) -> Callable[..., None]:
    @pytest.mark.fastest(recipe.fastest)
    @pytest.mark.on_host(*recipe.on_host)
    def test(measure: Measure, mode: str, seed: int) -> None:
        fit = recipe.prepare(mode, seed)

        def fit_and_keep() -> Any:
            _last_fitted[recipe.job.group] = fit()
            return _last_fitted[recipe.job.group]

        _last_fitted.clear()
        measure(recipe.job, fit_and_keep, mode=mode)

    return test


def _inference(recipe: Recipe) -> Callable[..., None]:
    @pytest.mark.parametrize("mode", ["eager"])
    @pytest.mark.on_host(*recipe.on_host)
    def test(measure: Measure, mode: str, seed: int) -> None:
        job, inference = recipe.job, recipe.job.inference
        assert inference is not None
        if job.group not in _last_fitted:
            _last_fitted[job.group] = recipe.prepare(recipe.fastest, seed)()
        workload = Workload(
            group=f"{job.group}_inference",
            revision=job.revision,
            run=partial(inference.run, _last_fitted[job.group]),
            verify=lambda output: job.verify(inference.error(output)),
        )
        measure.time(workload, mode)

    return test


for _recipe in RECIPES:
    globals()[f"test_{_recipe.job.group}"] = _training(_recipe)
    if _recipe.job.inference:
        globals()[f"test_{_recipe.job.group}_inference"] = _inference(_recipe)
