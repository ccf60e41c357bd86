"""word2vec: vectors from which a word's neighbours can be told. `word_pairs` is the arithmetic."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from reference import parameters, schedules
from reference.corpus import Blocks, Corpus, Text
from reference.optimizers import GradientDescent
from reference.training import Phase, Place, train
from reference.word_pairs import WordPairs
from reference.word_vectors import WordVectors

_BLOCKS_A_STEP, _REPEATS_A_STEP = 32, 16


class _Tuning(NamedTuple):
    rate: float
    shared_noise: int  # which fills a block's targets to 64 or 96, at the default window
    longest_move: float


# CBOW's centres are means, and much alike, so a noise word that they all share soon overshoots.
_TUNINGS = {"skipgram": _Tuning(0.035, 22, 0.3), "cbow": _Tuning(0.05, 54, 1.0)}


class Word2Vec(WordVectors, BaseEstimator):  # type: ignore[misc]
    """Skip-gram predicts each neighbour from a word, and CBOW the word from its neighbours."""

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        parameters.COMPUTING
        | parameters.PLACES
        | {
            "dimensions": [parameters.COUNT],
            "architecture": [parameters.one_of(_TUNINGS)],
            "loss": [parameters.one_of(["negative_sampling", "nce"])],
            "window": [parameters.COUNT],
            "negatives": [parameters.COUNT],
            "min_count": [parameters.COUNT],
            "sample": [parameters.FRACTION_OR_ZERO],
            "epochs": [parameters.COUNT],
            "learning_rate": [parameters.POSITIVE, None],
            "encoding": [str, None],
        }
    )

    def __init__(
        self,
        dimensions: int = 100,
        *,
        architecture: str = "skipgram",
        loss: str = "negative_sampling",
        window: int = 5,
        negatives: int = 5,
        min_count: int = 5,
        sample: float = 1e-3,
        epochs: int = 5,
        learning_rate: float | None = None,
        encoding: str | None = None,
        checkpoint: Place = None,
        log_dir: Place = None,
        mode: str = "xla",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, corpus: Text, y: None = None) -> "Word2Vec":
        """From a text file's path, plain or compressed, or from sentences as lists of words."""
        self._validate_params()
        text, rng = (
            Corpus.read(corpus, self.min_count, self.encoding),
            parameters.resumable_generator(self),
        )
        tuning = _TUNINGS[self.architecture]
        rate = self.learning_rate or tuning.rate
        objective = WordPairs(
            cbow=self.architecture == "cbow",
            window=int(self.window),
            negatives=int(self.negatives),
            shared_noise=max(tuning.shared_noise, int(self.negatives)),
            nce=self.loss == "nce",
            longest_gradient=tuning.longest_move / rate,
        )
        # A word's moves in one step add up, so a small vocabulary must take smaller steps.
        blocks = Blocks(text, self.window, self.sample)
        model, history = train(
            objective,
            objective.initial(rng, text.counts, self.dimensions, np.dtype(self.dtype).name),
            blocks,
            [Phase(GradientDescent(), rate, self.epochs, schedules.linear)],
            batch_size=int(np.clip(_REPEATS_A_STEP / blocks.most_repeats, 1, _BLOCKS_A_STEP)),
            rng=rng,
            mode=self.mode,
            checkpoint=self.checkpoint,
            log_dir=self.log_dir,
        )
        self.counts_, self.loss_curve_ = text.counts, history.loss
        self.output_vectors_ = np.array(model.params[1])
        self._set_vectors(text.words, np.array(model.params[0]))
        return self
