"""word2vec's losses and updates match NumPy's and gensim's, and so do its vectors' scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gensim
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit
from sklearn.preprocessing import normalize

from checks.techniques.support import exactly_held
from fixtures import words
from reference import TSNE, DivergenceError, PPMIVectors, Word2Vec, pictures
from reference.descent import descend
from reference.modes import staged
from reference.objective import Model
from reference.optimizers import GradientDescent
from reference.tensors import Array, to_tensors
from reference.word_pairs import WordPairs
from tfconform import tolerance
from tfconform.exits import CannotJudgeError
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.gather", "tf.tensor_scatter_nd_sub"),
]
WORDS, DIMENSIONS, NEGATIVES = 9, 4, 3
COUNTS = np.arange(WORDS, 0, -1) * 10
KEY = 7


def problem(objective: WordPairs, rng: np.random.Generator) -> tuple[Model, Array, Array]:
    inputs, outputs = exactly_held(rng, (2, WORDS, DIMENSIONS))
    model = objective.initial(rng, COUNTS, DIMENSIONS, "float32")
    return model._replace(params=to_tensors((inputs, outputs), "float32")), inputs, outputs


def one_step(objective: WordPairs, model: Model, batch: Any, mode: str) -> Any:
    """At a rate of 1, so that the vectors move by their gradient."""
    plan = tf.constant([[0]]), tf.ones(1), tf.constant([KEY], tf.uint64)
    step = staged(descend, mode, objective, GradientDescent(), None)
    moved, _, loss = step(model, [(), ()], tuple(map(tf.constant, batch)), *plan)
    return loss, np.subtract(model.params, moved.params)


def pairs_of(ids: Array, lines: Array, window: int) -> Iterator[tuple[int, int, float]]:
    """Each centre and context word, with the odds that a window of random length holds both."""
    for centre in range(window, len(ids) - window):
        for other in range(centre - window, centre + window + 1):
            if other != centre and lines[other] == lines[centre] >= 0:
                yield ids[centre], ids[other], (window + 1 - abs(other - centre)) / window


@pytest.mark.api("tf.nn.nce_loss")
def test_word2vec_nce(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """Pair by pair in NumPy, and by `tf.nn.nce_loss`, with the same noise words."""
    objective = WordPairs(
        cbow=False, window=2, negatives=NEGATIVES, shared_noise=NEGATIVES, nce=True
    )
    model, inputs, outputs = problem(objective, rng)
    ids, lines = (
        rng.integers(WORDS, size=12, dtype=np.int32),
        np.repeat([-1, 0, 1], [3, 5, 4]).astype(np.int32),
    )
    noise = np.asarray(objective.noise(model, 1, tf.constant(KEY, tf.uint64)))[0]
    expected_counts = NEGATIVES * COUNTS**0.75 / np.sum(COUNTS**0.75)
    total, slopes = 0.0, np.zeros((2, WORDS, DIMENSIONS))
    centres, contexts, weights = map(np.array, zip(*pairs_of(ids, lines, 2), strict=True))
    for centre, context, weight in zip(centres, contexts, weights, strict=True):
        for word, is_true in [(context, 1), *((word, 0) for word in noise)]:
            chance = expit(inputs[centre] @ outputs[word] - np.log(WORDS * expected_counts[word]))
            total -= weight * np.log(chance if is_true else 1 - chance)
            slopes[0, centre] += weight * (chance - is_true) * outputs[word]
            slopes[1, word] += weight * (chance - is_true) * inputs[centre]

    allowed = tolerance.normwise(length=len(weights))
    loss, moves = one_step(objective, model, (ids[None], lines[None]), mode)
    compare(loss, total / weights.sum(), allowed, what="loss", dtype="float32")
    compare(moves, slopes, allowed, what="gradient")
    counts = expected_counts.astype(np.float32)
    theirs = tf.nn.nce_loss(
        model.params[1],
        tf.fill([WORDS], -np.log(WORDS, dtype=np.float32)),
        contexts[:, None].astype(np.int64),
        tf.gather(model.params[0], centres),
        NEGATIVES,
        WORDS,
        sampled_values=(noise.astype(np.int64), counts[contexts, None], counts[noise]),
    )
    compare(np.float32(weights @ np.asarray(theirs)), total, allowed, what="nce_loss")


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec_gensim_update(
    architecture: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """All the noise is the last word. gensim's rate is low, so that its pairs barely interact."""
    objective = WordPairs(cbow=architecture == "cbow", window=1, negatives=NEGATIVES)
    model, inputs, outputs = problem(objective, rng)
    model = model._replace(buffers=(tf.fill([4], WORDS - 1), model.buffers[1]))
    sentence, rate = rng.integers(WORDS - 1, size=10, dtype=np.int32), 2.0**-11
    peer = gensim.models.Word2Vec(
        vector_size=DIMENSIONS,
        window=1,
        negative=NEGATIVES,
        sg=not objective.cbow,
        sample=0,
        workers=1,
    )
    peer.build_vocab_from_freq({str(word): count for word, count in enumerate(COUNTS)})
    peer.wv.vectors[:], peer.syn1neg[:], peer.cum_table[:-1] = inputs, outputs, 0
    peer.cum_table[-1] = 2**31 - 1
    peer.train(
        [list(map(str, sentence))], total_examples=1, epochs=1, start_alpha=rate, end_alpha=rate
    )
    expected = np.subtract([inputs, outputs], [peer.wv.vectors, peer.syn1neg]) / rate
    batch = np.pad(sentence, 1)[None], np.pad(0 * sentence, 1, constant_values=-1)[None]
    compare(
        one_step(objective, model, batch, mode)[1],
        expected,
        tolerance.tabulated_sigmoid,
        what="update",
    )


def test_word2vec_noise(mode: str, rng: np.random.Generator, seed: int, compare: Compare) -> None:
    """Noise words come in proportion to their counts to the power 3/4."""
    objective = WordPairs(cbow=False, window=1, negatives=1)
    draw = staged(lambda model, key: objective.noise(model, 2**13, key), mode)
    drawn = np.ravel(draw(problem(objective, rng)[0], tf.constant(seed, tf.uint64)))
    expected = COUNTS**0.75 / np.sum(COUNTS**0.75)
    allowed = tolerance.proportion(expected, draws=len(drawn))
    compare(np.bincount(drawn) / len(drawn), expected, lambda *_: allowed, what="share")


@pytest.mark.api("tf.sparse.sparse_dense_matmul")
@pytest.mark.parametrize("mode", ["eager"])
def test_word2vec_ppmi_baseline(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    ids, lines = rng.integers(WORDS, size=300), np.arange(300) // 20
    model = PPMIVectors(3, window=2, random_state=0).fit(
        [list(map(str, row)) for row in ids.reshape(-1, 20)]
    )
    counts = np.zeros((WORDS, WORDS))
    for centre, context, weight in pairs_of(
        np.pad(ids, 2), np.pad(lines, 2, constant_values=-1), 2
    ):
        counts[centre, context] += weight
    totals = counts.sum(axis=1)
    ppmi = np.log(np.maximum(counts / totals[:, None] / totals**0.75 * np.sum(totals**0.75), 1))
    values = np.linalg.svd(ppmi, compute_uv=False)
    vectors, allowed = (
        model.transform(list(map(str, range(WORDS)))),
        tolerance.normwise(length=WORDS),
    )
    compare(model.singular_values_, values[:3], allowed, what="singular value")
    # Unlike the vectors, this is unmoved when two singular values are close.
    compare(
        np.float32(ppmi @ ppmi.T @ vectors),
        vectors * values[:3] ** 2,
        tolerance.normwise(length=WORDS**2),
        what="vector",
    )


@pytest.mark.fastest("xla")
def test_word2vec_small_corpus(
    mode: str, seed: int, target: Target, compare: Compare, picture: Picture, tmp_path: Path
) -> None:
    """gensim loads the vectors, and finds the same nearest words."""
    model = Word2Vec(50, mode=mode, random_state=seed).fit(words.STEMMED)
    shown = model.words_[:400]
    picture(
        "word2vec_map",
        lambda: pictures.word_map(TSNE(10).fit_transform(normalize(model.transform(shown))), shown),
    )
    model.save_text(tmp_path / "vectors.txt")
    loaded = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    compare(loaded[model.words_], model.vectors_, tolerance.exact, what="loaded vector")
    ours, theirs = (
        [cosine for _, cosine in each.most_similar("music")] for each in (model, loaded)
    )
    compare(np.array(ours, np.float32), theirs, tolerance.normwise(), what="cosine")
    similarity = words.score(model.words_, model.vectors_, stemmed=True).similarity
    target.at_least("word2vec, 330,000 words: WordSim-353", similarity, 0.5)


@pytest.mark.full
@pytest.mark.timeout(0)  # the corpus is the user's, of any size
@pytest.mark.fastest("xla")
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec_against_gensim(
    architecture: str,
    mode: str,
    seed: int,
    target: Target,
    pytestconfig: pytest.Config,
    tmp_path: Path,
) -> None:
    """At equal settings, with gensim at its best rate. The verdict shows the worse score."""
    given = pytestconfig.option.corpus
    corpus, epochs = (Path(given), 3) if given else (words.wikipedia_sample(tmp_path), 15)
    try:
        model = Word2Vec(
            architecture=architecture, epochs=epochs, mode=mode, random_state=seed
        ).fit(corpus)
    except DivergenceError:
        raise
    except ValueError as error:
        raise CannotJudgeError(f"--corpus: {error}") from None
    ours = words.score(model.words_, model.vectors_)
    if min(ours.pairs, ours.questions) < 20:
        raise CannotJudgeError("--corpus has too few of the English test words to be scored")
    rivals = (
        words.by_gensim(corpus, cbow=architecture == "cbow", epochs=epochs, rate=rate, seed=seed)
        for rate in words.GENSIM_RATES[architecture]
    )
    theirs = max(
        (words.score(v.index_to_key, v.vectors) for v in rivals),
        key=lambda s: s.similarity + s.analogies,
    )
    lags = [
        (theirs.similarity - ours.similarity)
        / tolerance.correlation_error(theirs.similarity, ours.pairs),
        (theirs.analogies - ours.analogies)
        / tolerance.share_error(theirs.analogies, ours.questions),
    ]
    print(ours, theirs)
    target.under(f"word2vec, {architecture}: standard errors behind gensim", max(*lags, 0), 2)
