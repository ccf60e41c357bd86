"""gensim, and from the `peers` extra openTSNE and faiss."""

from types import SimpleNamespace
from typing import Any

import pytest

from benchmarks import jobs, problems
from benchmarks.timing import Measure
from fixtures import words

pytestmark = pytest.mark.peer
_ABSENT = "it needs the peers extra: pip install 'tfconform[peers]'"


def test_word2vec(measure: Measure, corpus: Any) -> None:
    def fit() -> Any:
        best_rate = words.GENSIM_RATES["skipgram"][-1]  # on 8 million words
        vectors = words.by_gensim(corpus.path, cbow=False, epochs=3, rate=best_rate)
        return SimpleNamespace(words_=vectors.index_to_key, vectors_=vectors.vectors)

    measure(jobs.WORD2VEC, fit, implementation="gensim", **corpus.facts)


@pytest.mark.parametrize("digits", [10_000, pytest.param(70_000, marks=pytest.mark.full)])
def test_tsne(digits: int, measure: Measure) -> None:
    """With as few steps as the reference takes, two thirds of its own default."""
    library, everything = pytest.importorskip("openTSNE", reason=_ABSENT), digits > 10_000
    model = library.TSNE(early_exaggeration_iter=125, n_iter=375, n_jobs=-1, random_state=0)
    X, job = problems.digit_components(everything).X, jobs.TSNE_70000 if everything else jobs.TSNE
    measure(job, lambda: model.fit(X), implementation="openTSNE")


def test_kmeans_epoch(measure: Measure) -> None:
    """It starts from random points, from which it cannot meet the whole job's limit."""
    faiss, X = pytest.importorskip("faiss", reason=_ABSENT), problems.patches()

    def fit() -> Any:
        model = faiss.Kmeans(X.shape[1], 500, niter=jobs.LLOYD_STEPS)
        model.train(X, init_centroids=X[:500])
        return SimpleNamespace(cluster_centers_=model.centroids)

    measure(jobs.KMEANS_EPOCH, fit, implementation="faiss")
