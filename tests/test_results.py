import json
from pathlib import Path

import pytest

from tfconform import results
from tfconform.exits import CannotJudgeError
from tfconform.plugin.subject import select_devices


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "results.json"
    results.write(path, {"run": 1})
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        results.write(path, {"run": 2})
    assert json.loads(path.read_text()) == {"run": 1}
    assert list(tmp_path.iterdir()) == [path]


def test_a_record_is_strict_json_with_no_folders():
    message = f"in {Path.home()}/work/ops.py and /srv/alice/x.py: 1/2 of https://a.example/b/c"
    record = results.Check("id", "failed", margin=float("inf"), message=message).as_json()
    assert record["message"] == "in ops.py and x.py: 1/2 of https://a.example/b/c"
    assert json.loads(json.dumps(record, allow_nan=False))["margin"] > 1


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        (None, ["CPU:0", "GPU:0", "GPU:1"]),
        (["gpu"], ["GPU:0", "GPU:1"]),
        (["/device:GPU:1", "cpu"], ["CPU:0", "GPU:1"]),
    ],
)
def test_devices_are_named_as_people_write_them(wanted, chosen):
    assert select_devices(["CPU:0", "GPU:0", "GPU:1"], wanted) == chosen


def test_an_absent_device_lists_those_present():
    with pytest.raises(CannotJudgeError, match="no device 'gpu'; TensorFlow sees CPU:0"):
        select_devices(["CPU:0"], ["gpu"])
