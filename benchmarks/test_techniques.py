"""Each registered recipe's training and inference, on every device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import joblib
import numpy as np
import pytest
from sklearn.preprocessing import normalize

from benchmarks import jobs
from benchmarks.recipes import RECIPES, Recipe
from benchmarks.timing import Measure, Workload
from fixtures import words
from reference import Word2Vec
from tfconform import comparison, tolerance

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

    return pytest.mark.full(test) if recipe.full else test


def _fitted(recipe: Recipe, seed: int, kept: str | None) -> Any:
    """`compare` gives each side a private folder, so that its later processes need not train."""

    def fit(group: str) -> Any:
        if group not in _last_fitted:
            _last_fitted[group] = recipe.prepare(recipe.fastest, seed)()
        return _last_fitted[group]

    return joblib.Memory(kept, verbose=0).cache(fit)(recipe.job.group)


def _inference(recipe: Recipe) -> Callable[..., None]:
    @pytest.mark.parametrize("mode", ["eager"])
    @pytest.mark.on_host(*recipe.on_host)
    def test(measure: Measure, mode: str, seed: int, pytestconfig: pytest.Config) -> None:
        job, inference = recipe.job, recipe.job.inference
        assert inference is not None
        workload = Workload(
            group=f"{job.group}_inference",
            revision=job.revision,
            run=partial(inference.run, _fitted(recipe, seed, pytestconfig.option.kept)),
            verify=lambda output: job.verify(inference.error(output)),
        )
        measure.time(workload, mode)

    return test


@pytest.mark.fastest("xla")
def test_word2vec(measure: Measure, mode: str, seed: int, corpus: Any) -> None:
    model = Word2Vec(epochs=3, mode=mode, random_state=seed)
    measure(jobs.WORD2VEC, lambda: model.fit(corpus.path), mode=mode, **corpus.facts)


@pytest.mark.parametrize("mode", ["eager"])
def test_word2vec_inference(measure: Measure, mode: str, seed: int) -> None:
    """A thousand analogies."""
    model = Word2Vec(epochs=1, random_state=seed).fit(words.STEMMED)
    asked = np.random.default_rng(seed).integers(len(model.words_), size=(1000, 3))
    questions, unit = (
        np.array(model.words_)[asked].tolist(),
        normalize(model.vectors_.astype(float)),
    )
    sought = unit[asked[:, 1]] - unit[asked[:, 0]] + unit[asked[:, 2]]
    closeness = sought @ unit.T
    np.put_along_axis(closeness, asked, -np.inf, axis=1)

    def verify(answers: list[str]) -> dict[str, Any]:
        """By closeness, since two words may tie."""
        got = np.sum(sought * normalize(model.transform(answers)), axis=1, dtype=np.float32)
        return {"margin": comparison.margin(got, closeness.max(axis=1), tolerance.tf32(length=100))}

    run = partial(model.analogies, questions)
    measure.time(Workload(group="word2vec_inference", revision=1, run=run, verify=verify), mode)


for _recipe in RECIPES:
    globals()[f"test_{_recipe.job.group}"] = _training(_recipe)
    if _recipe.job.inference:
        globals()[f"test_{_recipe.job.group}_inference"] = _inference(_recipe)
