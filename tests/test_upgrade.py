"""`compare` on check results, waivers, and the user's own model."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from runs import FAULT, check, save

from checks.models import loading
from tfconform.exits import CannotJudgeError

STORED = Path(__file__).with_name("stored")
BASE = [
    check("a"),
    check("b", "failed"),
    check("c"),
    check("d", margin=0.01),
    check("e"),
    check("f", "failed"),
]
NEW = [
    check("a", "known", "sparse"),
    check("b"),
    check("c", "skipped", message="gone"),
    check("d", margin=0.6),
    check("f", "failed"),
]


@pytest.fixture
def files(tmp_path):
    return save(tmp_path / "old.json", checks=BASE), save(
        tmp_path / "new.json", checks=NEW, tensorflow="2.22.1"
    )


def test_each_kind_of_change_is_named(main, files):
    status, output = main("compare", *files)
    assert status == 1
    for words in [
        "2.15.1 2.22.1",
        "Fixed: b",
        "from 1% to 60%",
        "Wrong step",
        "gone",
        "removed",
        "Wrong in both",
    ]:
        assert words in output
    assert "FAIL: 3 regressions" in output


def test_a_run_against_itself_passes(main, files):
    assert [main("compare", file, file)[0] for file in files] == [0, 0]


def test_a_fault_that_moves_between_checks_is_no_change(main, tmp_path, monkeypatch):
    one, other = (
        [check("a", "known", "sparse"), check("b")],
        [check("a"), check("b", "known", "sparse")],
    )
    for intermittent, status in [(False, 1), (True, 0)]:
        monkeypatch.setitem(FAULT, "intermittent", intermittent)
        files = save(tmp_path / "1.json", checks=one), save(tmp_path / "2.json", checks=other)
        assert main("compare", *files)[0] == status


def test_a_draft_accepts_these_regressions_and_not_the_next(main, files, tmp_path):
    waivers = tmp_path / "accept.toml"
    assert main("compare", *files, "--draft-accept", waivers)[0] == 1
    assert "0 regressions, 3 accepted" in main("compare", *files, "--accept", waivers)[1]
    assert "never overwrites" in main("compare", *files, "--draft-accept", waivers)[1]
    later = save(tmp_path / "later.json", checks=[*NEW, check("e", "known", "sparse")])
    status, output = main("compare", files[0], later, "--accept", waivers)
    assert status == 1
    assert "The waiver for removed matches nothing" in output


@pytest.mark.parametrize(
    ("waiver", "status", "words"),
    [
        ('cause = "Sparse"\nreason = "ok"\nexpires = 2999-01-01', 0, "1 accepted"),
        ('cause = "sparse"\nreason = "ok"\nexpires = 2020-01-01', 1, "expired on 2020-01-01"),
        ('cause = "spares"\nreason = "ok"', 1, "spares matches nothing"),
        ('cause = "sparse"', 2, "missing required field `reason`"),
        ('cause = "sparse"\nreason = " "', 2, "some words"),
        ('cause = "sparse"\nreason = "ok"\nexpiry = 2020-01-01', 2, "unknown field `expiry`"),
        ("cause = sparse", 2, "line 2"),
    ],
)
def test_a_waiver(main, tmp_path, waiver, status, words):
    (tmp_path / "w.toml").write_text(f"[[accept]]\n{waiver}\n", encoding="utf-8-sig")
    old, new = save(tmp_path / "a.json", checks=BASE[:1]), save(tmp_path / "b.json", checks=NEW[:1])
    got = main("compare", old, new, "--accept", tmp_path / "w.toml")
    assert got[0] == status
    assert words in got[1]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"benchmarks": []}', "not a tfconform result"),
        (lambda text: '{"format": 1}', "not a tfconform result"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2"),
        (lambda text: text.replace('"passed"', "7"), "is damaged"),
        (lambda text: text.replace("checks/", "other/"), "none of the new run's checks"),
        (lambda text: text.replace('"format": 1', '"format": 1, "level": "full"'), "full level"),
    ],
)
def test_a_bad_file_gets_one_line(main, files, spoil, cause):
    files[0].write_text(spoil(files[0].read_text()))
    status, output = main("compare", *files)
    assert (status, output.count("\n")) == (2, 1)
    assert cause in output


@pytest.mark.parametrize("name", ["checks-1.json", "benchmarks-1.json"])
def test_format_1_files_open_without_tensorflow(tfconform, name):
    run = tfconform("compare", STORED / name, STORED / name, PYTHONPROFILEIMPORTTIME=1)
    assert run.returncode == 0
    assert " tensorflow\n" not in run.stderr


def test_a_baseline_makes_a_known_fault_a_regression(tfconform, tmp_path):
    selection = "-n0", "checks/ops/test_ops.py::test_op[maximum(x,x*2.0)-float32-graph-CPU:0]"
    assert tfconform("check", *selection, "--json=b.json", TF_ENABLE_ONEDNN_OPTS=0).returncode == 0
    run = tfconform("check", *selection, "--baseline=b.json", TF_ENABLE_ONEDNN_OPTS=1)
    assert run.returncode == 1
    assert "maximum-of-scaled-self" in run.stdout


@pytest.fixture
def inputs(tmp_path):
    np.savez(tmp_path / "x.npz", np.random.default_rng(0).standard_normal((4, 8, 8, 3)))
    return tmp_path / "x.npz"


def cnn(*extra):
    layers = tf.keras.layers
    stack = [
        layers.Conv2D(8, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
    ]
    return tf.keras.Sequential(
        [tf.keras.Input((8, 8, 3)), *stack, *extra, layers.Flatten(), layers.Dense(5)]
    )


def test_a_model_that_is_rewritten_wrongly_differs_between_modes(tfconform, tmp_path, inputs):
    module = tf.Module()
    module.f = tf.function(lambda x: tf.maximum(x, 2 * x) + 1, [tf.TensorSpec([None, 8, 8, 3])])
    tf.saved_model.save(module, str(tmp_path / "model"))
    options = "-n0", "--model=model", "--inputs", inputs, "--json=r.json"
    run = tfconform("check", *options, TF_ENABLE_ONEDNN_OPTS=1)
    outcomes = {
        c["mode"]: c["outcome"] for c in json.loads((tmp_path / "r.json").read_text())["checks"]
    }
    assert outcomes == {"eager": "passed", "graph": "failed", "xla": "passed"}
    assert "differs between modes" in run.stdout


def test_an_ordinary_cnn_is_the_same_in_every_mode_and_version(tfconform, tmp_path, inputs):
    cnn().save(tmp_path / "cnn.keras")
    options = (
        "--model=cnn.keras",
        "--inputs",
        inputs,
        "--mode=graph",
        "--mode=xla",
        "-n0",
        "--only=checks",
    )
    run = tfconform("compare", sys.executable, sys.executable, *options)
    assert "PASS: 0 regressions in 3 checks" in run.stdout, run.stdout + run.stderr


@pytest.mark.filterwarnings("ignore")
def test_a_bad_model_or_input_names_the_cause(tmp_path, inputs):
    def cause(model, inputs):
        with pytest.raises(CannotJudgeError) as raised:
            loading.load(tmp_path / model, tmp_path / inputs)
        return str(raised.value)

    cnn().save(tmp_path / "cnn.h5")
    for name in ("code.h5", "code.keras"):
        cnn(tf.keras.layers.Lambda(lambda x: x + 1)).save(tmp_path / name)
        assert "Lambda" in cause(name, inputs)
    (tmp_path / "cut.h5").write_bytes((tmp_path / "cnn.h5").read_bytes()[:900])
    np.savez(tmp_path / "flat.npz", np.zeros((4, 192)))
    np.savez(tmp_path / "pickled.npz", np.array([{}]))
    assert "cut.h5 is damaged" in cause("cut.h5", inputs)
    assert "no saved_model.pb" in cause(".", inputs)
    assert "must have shape (None, 8, 8, 3), but has (4, 192)" in cause("cnn.h5", "flat.npz")
    assert "no .npz file of plain arrays" in cause("cnn.h5", "pickled.npz")
