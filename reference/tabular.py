"""A classifier for a CSV file or a DataFrame. `tables` reads it; `table_net` is the arithmetic."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from reference import metrics, optimizers, parameters
from reference.estimator import GradientEstimator
from reference.table_net import TableNet
from reference.tables.cells import MISSING, Spelling, plain
from reference.tables.columns import reads_numbers
from reference.tables.layout import TableError
from reference.tables.reader import Chunk, Name, Table
from reference.tables.schema import Schema, find, labelled
from reference.tables.spill import Spilled
from reference.tensors import Array, by_blocks, to_tensors
from reference.training import Place

_CHUNKS_IN_MEMORY = 4
_GIVEN_LABELS = "<y>"


class TabularClassifier(ClassifierMixin, GradientEstimator):  # type: ignore[misc]
    """X is a path, a DataFrame or an array. Without y, the label is its `target` column.

    docs/tabular.md says what is inferred, and which option settles what cannot be.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientEstimator._parameter_constraints | {
        "target": [str, Integral],
        "hidden_layer_sizes": ["array-like", parameters.COUNT],
        "kinds": [Mapping, None],
        "l2": [parameters.NON_NEGATIVE],
        "dropout": [parameters.FRACTION_OR_ZERO],
        "header": ["boolean", None],
        "separator": [str, None],
        "encoding": [str, None],
        "decimal": [parameters.one_of(".,"), None],
        "dayfirst": ["boolean", None],
        "missing_values": ["array-like"],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 0.3,
        optimizers.Momentum: 0.05,
        optimizers.Adagrad: 0.1,
        optimizers.RMSProp: 0.005,
        optimizers.Adam: 0.01,
    }
    _default_epochs = 2
    _default_steps = 250

    def __init__(
        self,
        target: Name = -1,
        hidden_layer_sizes: int | Sequence[int] = (32,),
        *,
        kinds: Mapping[Name, str] | None = None,
        header: bool | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        missing_values: Sequence[Any] = (),
        l2: float = 1e-4,
        dropout: float = 0.0,
        optimizer: str | optimizers.Optimizer = "adagrad",
        learning_rate: float | None = None,
        schedule: str = "linear",
        epochs: int | None = None,
        batch_size: int = 256,
        clip_norm: float | None = None,
        checkpoint: Place = None,
        log_dir: Place = None,
        mode: str = "graph",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: Any, y: ArrayLike | None = None) -> "TabularClassifier":
        self._validate_params()
        table = self._table(X, y, [self.target] if isinstance(self.target, str) else [])
        target = find(table.names, self.target, "target") if y is None else _GIVEN_LABELS
        chunks = labelled(table.chunks(), target)
        held = list(islice(chunks, _CHUNKS_IN_MEMORY + 1))
        schema = Schema.learn(chain(held, chunks), target, self.kinds or {})
        network = TableNet(
            numbers=sum(1 + column.flagged for column in schema.numeric),
            sizes=tuple(column.size for column in schema.categorical),
            dimensions=tuple(column.embedding or 0 for column in schema.categorical),
            hidden=parameters.sizes(self, "hidden_layer_sizes"),
            l2=float(self.l2),
            dropout_rate=float(self.dropout),
        )

        def encoded(chunks: Iterable[Chunk]) -> Iterator[tuple[Array, ...]]:
            return ((*schema.encode(c, self.dtype), schema.classes(c[target])) for c in chunks)

        rng = parameters.resumable_generator(self)
        start = to_tensors(network.initial(rng, len(schema.labels)), self.dtype)
        if len(held) <= _CHUNKS_IN_MEMORY:
            data = tuple(tf.constant(np.concatenate(c)) for c in zip(*encoded(held), strict=True))
            self._keep(network, *self._train(network, start, data, rng))
        else:
            held.clear()
            with tempfile.TemporaryDirectory() as folder:
                parts = encoded(labelled(table.chunks(), target, warn=False))
                feed = Spilled(parts, Path(folder, "rows"))
                self._keep(network, *self._train(network, start, feed, rng))
        self.schema_, self.columns_, self.classes_ = schema, schema.columns, _classes(schema, table)
        self.ignored_ = [
            n for n in schema.names if n not in {target, *(c.name for c in schema.columns)}
        ]
        return self

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes), in the order of `classes_`. A file's empty rows have no row here."""
        return np.concatenate([self._probabilities(chunk) for chunk in self._chunks(X)])

    def evaluate(self, X: Any, y: ArrayLike | None = None) -> dict[str, float]:
        """Accuracy, precision, recall and AUC. Of two classes, `classes_[1]` is the positive."""
        parts = [
            (self.schema_.classes(chunk[self.schema_.target]), self._probabilities(chunk))
            for chunk in self._chunks(X, y, with_target=True)
        ]
        return metrics.scores(*(tf.constant(np.concatenate(p)) for p in zip(*parts, strict=True)))

    def score(self, X: Any, y: ArrayLike | None = None) -> float:
        return self.evaluate(X, y)["accuracy"]

    def design_matrix(self, X: Any) -> scipy.sparse.csr_array:
        """The numeric features, then an indicator for each id of each categorical column."""
        parts = [self.schema_.encode(chunk, "float64") for chunk in self._chunks(X)]
        numbers, ids = (np.concatenate(part) for part in zip(*parts, strict=True))
        sizes = zip(self.network_.sizes, ids.T, strict=True)
        indicators = [scipy.sparse.identity(size, format="csr")[column] for size, column in sizes]
        return scipy.sparse.csr_array(
            scipy.sparse.hstack([scipy.sparse.csr_array(numbers), *indicators])
        )

    def _table(self, X: Any, y: ArrayLike | None, known_names: Sequence[str]) -> Table:
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}")
        if y is not None:
            if isinstance(X, str | Path):
                raise TableError("a file holds its own labels: name their column in target, not y")
            X, labels = pd.DataFrame(X).copy(deep=False), np.asarray(y).ravel()
            if len(labels) != len(X):
                raise TableError(f"X has {len(X)} rows, but y has {len(labels)}")
            X[_GIVEN_LABELS] = labels
        missing = MISSING | set(map(plain, self.missing_values))
        options = {name: getattr(self, name) for name in ("encoding", "separator", "header")}
        return Table(X, Spelling(self.decimal, self.dayfirst, missing), known_names, **options)

    def _chunks(
        self, X: Any, y: ArrayLike | None = None, *, with_target: bool = False
    ) -> Iterator[Chunk]:
        """Under the names that the columns had in training."""
        check_is_fitted(self)
        schema = self.schema_
        table = self._table(X, y, [name for name in schema.names if isinstance(name, str)])
        names = schema.matched(table, None if y is None else _GIVEN_LABELS, with_target)
        chunks = ({ours: c[theirs] for ours, theirs in names.items()} for c in table.chunks())
        chunk = None
        for chunk in labelled(chunks, schema.target) if with_target else chunks:
            yield chunk
        if chunk is None:
            raise TableError("the table has no rows" + " with a label" * with_target)

    def _probabilities(self, chunk: Chunk) -> Array:
        numbers, ids = self.schema_.encode(chunk, self.dtype)
        model = to_tensors(self.model_, self.dtype)

        def probabilities(rows: Array) -> tf.Tensor:
            inputs = tf.constant(numbers[rows]), tf.constant(ids[rows])
            return tf.nn.softmax(self.network_.logits(model, *inputs, None))

        return by_blocks(probabilities, np.arange(len(ids)))

    def _serving(self) -> tuple[Callable[..., Any], Any]:
        def probabilities(table: dict[str, tf.Tensor]) -> tf.Tensor:
            def encode(column: Any) -> tf.Tensor:
                values = table[str(column.name)]
                if reads_numbers(column):
                    return column.encode(values)
                return column.encode(tf.strings.lower(tf.strings.strip(values), "utf-8"))

            rows = tf.shape(next(iter(table.values())))[0]
            numbers = [tf.zeros([rows, 0], tf.float64), *map(encode, self.schema_.numeric)]
            ids = [
                tf.zeros([rows, 0], tf.int32),
                *(encode(c)[:, None] for c in self.schema_.categorical),
            ]
            inputs = tf.cast(tf.concat(numbers, axis=1), self.dtype), tf.concat(ids, axis=1)
            model = to_tensors(self.model_, self.dtype)
            return tf.nn.softmax(self.network_.logits(model, *inputs, None))

        return probabilities, {
            str(c.name): tf.TensorSpec([None], tf.float64 if reads_numbers(c) else tf.string)
            for c in self.columns_
        }


def _classes(schema: Schema, table: Table) -> Array:
    """A DataFrame's labels keep their own type, and a file's whole numbers become integers."""
    spelled = list(schema.labels.values())
    if table.frame is not None:
        given = table.frame.iloc[:, table.names.index(schema.target)].dropna().drop_duplicates()
        by_key = {table.spelling.label(plain(value)): value for value in given[::-1]}
        return np.array([by_key[key] for key in schema.labels])
    whole = all(text.removeprefix("-").isdecimal() for text in spelled)
    return np.array(list(map(int, spelled)) if whole else spelled)
