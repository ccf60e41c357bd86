"""An entry explains exactly its own fault, and each entry's example reproduces it."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from checks.keras.test_keras import OPS as KERAS
from checks.ops import test_random
from checks.ops.table import OPS
from fixtures.inputs import CLASSES
from tfconform.ledger import Fault, Ledger, Match
from tfconform.plugin.subject import LEDGER
from tfconform.results import Check, Finding

ENVIRONMENT = {
    "tensorflow": "2.23.0-dev20270101",
    "keras": "3.16.0",
    "onednn": True,
    "threads": {"intra": 0},
    "cpu": {"logical_cores": 2},
}
MATCH = Match(
    ops="erf", symptoms="off", inputs="tails", modes="xla", max_error=1e-6, tensorflow=">=2.23"
)
FINDING = Finding("value", "wrong", ["off"], "tails", error=1e-7)
CHECK = Check("id", "failed", op="erf(x)", mode="xla", dtype="float32", device="CPU:0")
RUN_EACH = """
import runpy, sys
for script in sys.argv[1:]:
    try:
        runpy.run_path(script)
        print("passed", script, file=sys.stderr)
    except (AssertionError, sys.modules["tensorflow"].errors.OpError):
        print("reproduced")
assert not {"checks", "fixtures", "tfconform"} & set(sys.modules)
"""


def ledger_of(match):
    fault = Fault(
        id="f", severity="last digits", description="", workaround="", example="", matches=[match]
    )
    return Ledger([fault], ENVIRONMENT)


def outcome(match=MATCH, findings=(FINDING,), **changes):
    check = replace(CHECK, findings=[replace(finding) for finding in findings], **changes)
    ledger_of(match).explain(check)
    return check.outcome


def test_a_listed_fault_is_known_even_on_a_nightly():
    assert outcome() == "known"


@pytest.mark.parametrize(
    "change",
    [{"what": "gradient"}, {"inputs": "ties"}, {"symptoms": ["off", "nan"]}, {"error": 1e-4}],
)
def test_another_failure_of_the_same_check_is_not_swallowed(change):
    assert outcome(findings=[FINDING, replace(FINDING, **change)]) == "failed"


@pytest.mark.parametrize("change", [{"op": "erfc(x)"}, {"op": "erf(abs(x))"}, {"mode": "graph"}])
def test_another_check_is_not_covered(change):
    assert outcome(**change) == "failed"


@pytest.mark.parametrize(
    ("condition", "backend"),
    [({"onednn": False}, "onednn_flipped"), ({"min_threads": 4}, "threads_8")],
)
def test_a_back_end_must_match(condition, backend):
    assert outcome(replace(MATCH, **condition)) == "failed"
    assert outcome(replace(MATCH, **condition), backend=backend) == "known"


@pytest.mark.parametrize("versions", [{"tensorflow": "<2.22"}, {"keras": "<3"}])
def test_a_fault_that_comes_back_after_its_fix_fails(versions):
    assert outcome(replace(MATCH, **versions)) == "failed"


def test_a_fault_is_absent_only_if_it_was_looked_for():
    ledger = ledger_of(MATCH)
    assert ledger.absent([replace(CHECK, outcome="passed")]) == ledger.faults
    assert ledger.absent([replace(CHECK, outcome="skipped"), replace(CHECK, mode="eager")]) == []


def test_every_name_in_the_ledger_exists(pytestconfig):
    names = [op.id for op in OPS + KERAS] + list(test_random.TABLE)
    for fault in pytestconfig.stash[LEDGER].faults:
        for match in fault.matches:
            assert set(match.inputs.split()) <= set(CLASSES), fault.id
            for word in match.ops.split():
                alone = Match(ops=word, symptoms="")
                assert any(alone.covers(Check("", op=name), ENVIRONMENT) for name in names), word


def test_each_faults_example_gives_a_script_that_reproduces_it(tfconform, tmp_path, pytestconfig):
    faults = pytestconfig.stash[LEDGER].faults
    examples = {fault.example for fault in faults if "threads_" not in fault.example}
    options = "-n0", "--level=full", "--scripts=s", "--json=r.json", "--fail-on-known"
    run = tfconform("check", *options, *examples)
    assert run.returncode == 1, run.stderr
    assert " 0 failed" in run.stdout
    result = json.loads((tmp_path / "r.json").read_text())
    findings = {f["fault"]: f for check in result["checks"] for f in check.get("findings", [])}
    assert len(findings) > 15
    assert "in eager mode" in findings["log-guard-reassociated"]["goes_away"]

    command = [sys.executable, "-c", RUN_EACH, *(f"s/{f['script']}" for f in findings.values())]
    scripts = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert scripts.stdout.count("reproduced") == len(findings), scripts.stderr[-2000:]

    cured = tmp_path / "s" / findings["log-guard-reassociated"]["script"]
    cured.write_text(cured.read_text().replace("mode = 'graph'", "mode = 'eager'"))
    assert subprocess.run([sys.executable, cured], capture_output=True).returncode == 0
