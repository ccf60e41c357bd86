"""A table gives the same result however it was saved, or a message that names the cause."""

import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from fixtures import census
from reference import TableError, TabularClassifier
from reference.tables import reader, spill
from reference.tables.cells import Spelling
from reference.tables.columns import Numeric

TABLE = census.generated(np.random.default_rng(0), 120)[0].drop(columns="region")
TABLE["job"] = TABLE["job"].replace("job a", "café")
TABLE.insert(0, "joined", pd.date_range("2020-01-05", periods=120, freq="11D"))
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
NOTES = [f"called on day {n}; no answer" for n in range(120)]
VARIANTS = {
    "semicolons and decimal commas": GERMAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "empty rows": "".join(
        ["\n", HEADER, ",,,,,,\n", *ROWS[:9], "\n", *ROWS[9:], ",,,,,,\n\n"]
    ).encode(),
    "a title": f"People, 2024\nExported;today;;;;;\n;;;;;;\n{GERMAN}".encode(),
    "a hint": f"sep=;\n{GERMAN}".encode(),
    "no header": "".join(ROWS).encode(),
    "capitals and spaces": CLEAN.upper().replace(",", " , ").encode(),
    "marked gaps": TABLE.to_csv(index=False, na_rep="?", date_format="%m/%d/%Y").encode(),
    "money": TABLE.assign(gain=TABLE["gain"].map("${:,.2f}".format)).to_csv(index=False).encode(),
    "an index": TABLE.to_csv().encode(),
    "ids and notes": TABLE.assign(customerID=np.arange(120)[::-1] * 7, note=NOTES)[
        ["customerID", "note", *TABLE]
    ]
    .to_csv(index=False)
    .encode(),
    "a trailing separator": CLEAN.replace("\n", ",\n").encode(),
}


def quick(**options):
    return TabularClassifier(epochs=2, mode="eager", random_state=0, **options)


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.fixture(scope="module")
def model():
    return quick().fit(TABLE)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_saving_gives_the_same_model_and_predictions(variant, model, tmp_path):
    path, expected = saved(tmp_path, VARIANTS[variant]), model.predict_proba(TABLE)
    np.testing.assert_allclose(quick().fit(path).predict_proba(path), expected, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(path), expected, atol=1e-6)


def test_a_test_file_in_the_style_of_adult(model, tmp_path):
    rows = TABLE.assign(income=TABLE["income"] + ".").to_csv(index=False, header=False, na_rep="?")
    path = saved(
        tmp_path,
        gzip.compress(f"|1x3 Cross validator\n{rows.replace(',', ', ')}\n".encode()),
        "t.gz",
    )
    assert model.evaluate(path) == model.evaluate(TABLE)


def test_reordered_columns_and_unseen_categories(model):
    shuffled = TABLE[list(TABLE)[::-1]].drop(columns="income").assign(extra=1)
    assert np.array_equal(model.predict(shuffled), model.predict(TABLE))
    one, other = (model.predict_proba(TABLE.assign(job=job)) for job in ("astronaut", "pirate"))
    assert np.array_equal(one, other)
    assert np.isfinite(one).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            CLEAN.replace(ROWS[40], "2020-01-01,forty,1,1,x,y,high\n"),
            r"line 42: column 'age' has 'forty' among numbers.*missing_values",
        ),
        ("x;y\n1.234;a\n2;b\n", r"line 2: column 'x' has '1.234'.*decimal="),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", r"line 2: column 'x'.*dayfirst="),
        ("x,y\n12 kg,a\n500 g,b\n", r"column 'x' has '12 kg' among numbers"),
        (CLEAN.replace(ROWS[7], ROWS[7].strip() + ",surplus\n"), r"7 fields in line 9, saw 8"),
        ("x,X,y\n1,2,a\n3,4,b\n", "two columns are named"),
        ("x,y\n1,a\n2,a\n", "has 1 class"),
        ("\n\n", "is empty"),
        (b"PK\x03\x04\x00\x00\x81\x8d\x00", "is not text"),
    ],
)
def test_an_unreadable_table_names_the_cause(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        quick().fit(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "options", "mean"),
    [
        ("x;y\n1.234;a\n2;b\n", {"decimal": ","}, 618),
        ("x,y\n02/01/1970,a\n04/01/1970,b\n", {"dayfirst": True}, 2),
        ("x,y\n1,a\nlost,a\n-999,b\n3,b\n", {"missing_values": ["Lost", -999]}, 2),
    ],
)
def test_the_named_option_settles_it(content, options, mean, tmp_path):
    column = quick(**options).fit(saved(tmp_path, content)).columns_[0]
    assert (type(column), column.mean) == (Numeric, mean)


def test_prediction_names_what_does_not_fit(model):
    with pytest.raises(TableError, match="column 'age' is missing"):
        model.predict(TABLE.drop(columns="age"))
    with pytest.raises(TableError, match="row 0: column 'income' has 'middling'"):
        model.evaluate(TABLE.assign(income="middling"))


def test_rows_with_no_label_are_left_out_aloud(model, tmp_path):
    with pytest.warns(UserWarning, match="1 rows with no label.*line 122"):
        fitted = quick().fit(saved(tmp_path, CLEAN + "Total,6000,,,,,\n"))
    assert fitted.columns_ == model.columns_


def test_labels_given_apart_keep_their_type():
    table = census.generated(np.random.default_rng(0), 4000)[0]
    X, y = table.drop(columns="income"), table["income"] == "high"
    assert quick().fit(X, y).predict(X).dtype == bool
    assert cross_val_score(quick(), X, y, cv=2, scoring="roc_auc", error_score="raise").min() > 0.7


def test_it_pickles_and_exports(model, tmp_path):
    expected = model.predict_proba(TABLE)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(TABLE), expected)
    model.export(tmp_path)
    raw = TABLE.assign(joined=(TABLE["joined"] - pd.Timestamp(0)).dt.days).drop(columns="income")
    inputs = {
        name: c.to_numpy(float) if c.dtype.kind in "if" else list(c) for name, c in raw.items()
    }
    served = tf.saved_model.load(str(tmp_path))(
        {name: tf.constant(c) for name, c in inputs.items()}
    )
    np.testing.assert_allclose(served, expected, atol=1e-6)


def test_a_late_word_among_numbers_is_found_in_any_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_CELLS", 70)
    with pytest.raises(TableError, match="line 122: column 'age' has 'old'"):
        quick().fit(saved(tmp_path, CLEAN + "2020-01-01,old,1,1,x,y,high\n"))


@pytest.mark.parametrize("row", range(7, 12))
def test_a_long_row_is_refused_wherever_a_chunk_starts(row, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_CELLS", 70)
    with pytest.raises(TableError, match=f"line {row + 2}"):
        quick().fit(
            saved(
                tmp_path,
                CLEAN.replace(
                    ROWS[row], ROWS[row].replace(",job", ",x,job").replace(",caf", ",x,caf")
                ),
            )
        )


@given(rows=st.integers(1, 3000), seed=st.integers(0, 9))
def test_a_streamed_epoch_holds_every_row(tmp_path_factory, rows, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "CHUNK_BYTES", 8000)
        parts = [(part,) for part in np.array_split(np.arange(rows), 3)]
        feed = spill.Spilled(parts, tmp_path_factory.mktemp("spill") / "rows")
    chunks = [chunk[0] for chunk in feed.chunks(np.random.default_rng(seed))]
    assert list(map(len, chunks)) == feed.sizes
    assert set(np.concatenate(chunks)) == set(range(rows))


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_the_same_in_every_spelling(value, marks):
    text = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert Spelling().number(text) == pytest.approx(float(f"{value:.2f}"), rel=1e-14)
