"""Feature columns and metrics match scikit-learn's, and the classifier learns Adult."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from sklearn import impute, metrics, preprocessing

from checks.techniques.support import exactly_held, hold_loss_and_gradient, randomised, squares
from fixtures import census
from fixtures.oracles import farmhash, networks
from reference import TabularClassifier
from reference.metrics import scores
from reference.table_net import TableNet
from reference.tables import columns, spill
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.gather"),
    pytest.mark.on_host(*columns.HOST_OPS),
]


@pytest.mark.api("tf.searchsorted", "tf.unique", "tf.strings.to_hash_bucket_fast")
@pytest.mark.parametrize("mode", ["eager"])
def test_tabular_columns(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """On new rows, with missing numbers and an unseen category."""
    train, new = (census.generated(rng, rows)[0] for rows in (300, 100))
    new.loc[0, "job"], train.loc[0, "hours"] = "unheard of", np.nan
    kinds: Any = {"age": "bucketized", "hours": "numeric", "gain": "ignore", "region": "hashed"}
    model = TabularClassifier(kinds=kinds | {"status": "ignore"}, epochs=1, mode=mode).fit(train)
    ages, _, _, regions = model.columns_
    standard = preprocessing.StandardScaler().fit(train[["hours"]]).transform(new[["hours"]])
    filled = impute.SimpleImputer(strategy="constant", add_indicator=True).fit([[0], [np.nan]])
    jobs = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    known = jobs.fit(train[["job"]]).transform(new[["job"]])
    buckets = np.digitize(new["age"], vars(ages)["boundaries"])
    hashes = [farmhash.fingerprint(name.encode()) % vars(regions)["size"] for name in new["region"]]
    expected = np.column_stack(
        [
            filled.transform(standard),
            np.eye(model.network_.sizes[0])[buckets],
            known,
            1 - known.sum(axis=1),
            np.equal.outer(hashes, np.arange(vars(regions)["size"])),
        ]
    )
    compare(model.design_matrix(new).toarray(), expected, tolerance.normwise(length=len(train)))


@pytest.mark.api("tf.sort", "tf.searchsorted")
@pytest.mark.parametrize("mode", ["eager"])
@pytest.mark.parametrize("classes", [2, 4])
def test_tabular_metrics(
    classes: int, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """With many tied scores."""
    truth = rng.integers(classes, size=500)
    votes = rng.integers(1, 5, (500, classes)) + 2 * np.eye(classes)[truth] * (
        rng.random((500, 1)) < 0.5
    )
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    predicted, average = probabilities.argmax(axis=1), "binary" if classes == 2 else "macro"
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "precision": metrics.precision_score(truth, predicted, average=average),
        "recall": metrics.recall_score(truth, predicted, average=average),
        "auc": metrics.roc_auc_score(
            truth, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr"
        ),
    }
    for name, value in scores(tf.constant(truth), tf.constant(probabilities)).items():
        compare(value, expected[name], tolerance.normwise(), what=name)


@pytest.mark.api("tf.GradientTape")
@pytest.mark.parametrize("hidden", [(), (4,)], ids=["linear", "deep"])
def test_tabular_against_numpy(
    hidden: tuple[int, ...], mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """Looking rows up equals multiplying by indicators, and the L2 penalty is in the loss."""
    network = TableNet(numbers=2, sizes=(3, 5, 4), dimensions=(0, 2, 0), hidden=hidden, l2=0.125)
    model, numbers = randomised(network.initial(rng, 3), rng), exactly_held(rng, (12, 2))
    ids, labels = (
        rng.integers(network.sizes, size=(12, 3), dtype=np.int32),
        np.arange(12, dtype=np.int32) % 3,
    )

    def loss(params: Any) -> Any:
        (first, bias), *rest = params["dense"]
        layers, (table,) = (
            [(np.vstack([first, params["indicators"]]), bias), *rest],
            params["embeddings"],
        )
        x = np.hstack([numbers, table[ids[:, 1]], np.eye(3)[ids[:, 0]], np.eye(4)[ids[:, 2]]])
        penalty = squares(table, *(weights for weights, _ in layers))
        return (
            networks.loss("cross_entropy", networks.logits(x, layers, "relu"), labels) + penalty / 8
        )

    allowed = tolerance.normwise(length=12)
    hold_loss_and_gradient(
        network, model, (numbers, ids, labels), loss, mode=mode, allowed=allowed, compare=compare
    )


@pytest.mark.api("tf.data.Dataset")
@pytest.mark.fastest("graph")
def test_tabular_streamed(
    mode: str,
    seed: int,
    rng: np.random.Generator,
    target: Target,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    """A file sorted by its label, read as if it were too large for memory."""
    monkeypatch.setattr("reference.tables.reader.CHUNK_CELLS", 2**14)
    monkeypatch.setattr(spill, "CHUNK_BYTES", 2**18)
    (train, _), (test, chance) = (census.generated(rng, rows) for rows in (20_000, 10_000))
    train.sort_values("income").to_csv(tmp_path / "train.csv", index=False)
    model = TabularClassifier(mode=mode, random_state=seed).fit(tmp_path / "train.csv")
    shortfall = metrics.roc_auc_score(test["income"], chance) - model.evaluate(test)["auc"]
    target.under("tabular: AUC short of the best possible", shortfall, 0.02)


@pytest.mark.full
@pytest.mark.fastest("graph")
@pytest.mark.parametrize(("score", "floor"), [("accuracy", 0.85), ("auc", 0.905)])
@pytest.mark.parametrize("kind", ["linear", "deep"])
def test_tabular_adult(
    kind: str, score: str, floor: float, mode: str, seed: int, target: Target
) -> None:
    (train, test), hidden = census.adult(), (32,) * (kind == "deep")
    model = TabularClassifier(hidden_layer_sizes=hidden, mode=mode, random_state=seed).fit(train)
    target.at_least(f"tabular, {kind}: Adult test {score}", model.evaluate(test)[score], floor)
