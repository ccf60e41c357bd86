"""A crash or a hang costs one check, and a spent worker costs none."""

import json

SABOTAGE = """
import ctypes, os, signal, pytest

def pytest_collection_modifyitems(items):
    for item in items:
        if "[cos(x)-float32" in item.name:
            item.add_marker(pytest.mark.timeout(6, func_only=True), append=False)

@pytest.fixture(autouse=True)
def sabotage(request, monkeypatch):
    if "float32" in request.node.name:
        monkeypatch.setattr("tensorflow.sin", lambda x: os.kill(os.getpid(), signal.SIGSEGV))
        monkeypatch.setattr("tensorflow.cos", lambda x: ctypes.CDLL(None).sleep(999))
"""


def ids(mode, *ops):
    return [
        f"checks/ops/test_ops.py::test_op[{op}(x)-{dtype}-{mode}-CPU:0]"
        for op in ops
        for dtype in ("float32", "float64")
    ]


def outcomes(tmp_path):
    checks = json.loads((tmp_path / "r.json").read_text())["checks"]
    return {(check["op"], check["dtype"]): check["outcome"] for check in checks}


def test_a_crash_and_a_hang_each_fail_one_check(tfconform, tmp_path, described):
    (tmp_path / "sabotage.py").write_text(SABOTAGE)
    options = "-n1", "-p", "sabotage", "--json=r.json", "--scripts=s", described
    run = tfconform("check", *options, *ids("eager", "sin", "cos"), PYTHONPATH=tmp_path)
    assert run.returncode == 1
    assert "crashed, or hung" in run.stdout
    assert sorted(path.name[:3] for path in (tmp_path / "s").iterdir()) == ["cos", "sin"]
    assert outcomes(tmp_path) == {
        ("sin(x)", "float32"): "failed",
        ("sin(x)", "float64"): "passed",
        ("cos(x)", "float32"): "failed",
        ("cos(x)", "float64"): "passed",
    }


def test_a_spent_worker_is_replaced_without_a_trace(tfconform, tmp_path, described):
    options = "-n1", "-o", "tfconform_worker_compilations=2", "--json=r.json", "-v", described
    run = tfconform("check", *options, *ids("xla", "sin", "cos"))
    assert run.returncode == 0
    assert "[gw1]" in run.stdout
    assert list(outcomes(tmp_path).values()) == ["passed"] * 4
