"""Result files made to order."""

import json
from datetime import datetime, timedelta, timezone

ENVIRONMENT = {
    "tensorflow": "2.15.1",
    "keras": "2.15.0",
    "numpy": "1.26.4",
    "python": "3.11.7",
    "system": "Linux x86_64",
    "onednn": True,
    "cpu": {"model": "Xeon @ 2.20GHz", "cores": 2},
    "gpus": [],
}
FAULT = {
    "id": "sparse",
    "severity": "ordinary input",
    "description": "Wrong step",
    "workaround": "Go dense",
    "present": True,
}


def check(name, outcome="passed", fault=None, **fields):
    finding = {
        "what": "value",
        "message": "off",
        "symptoms": ["off"],
        "inputs": "odd",
        "fault": fault,
    }
    findings = [finding] * (outcome in ("failed", "known"))
    return {
        "id": f"checks/t.py::t[{name}]",
        "op": name,
        "outcome": outcome,
        "findings": findings,
    } | fields


def benchmark(name, seconds, yardstick=1.0, **info):
    info = {"device": "CPU:0", "revision": 1, "yardstick_seconds": yardstick / 100} | info
    stats = {"median": seconds, "min": seconds, "data": [seconds]}
    return {"group": name, "name": name, "fullname": name, "stats": stats, "extra_info": info}


def save(path, *, checks=None, benchmarks=None, day=0, **environment):
    time = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
    environment = ENVIRONMENT | {"time": time.isoformat()} | environment
    if checks:
        present = any(f["fault"] for c in checks for f in c["findings"])
        document = {"environment": environment, "checks": checks, "faults": [FAULT] * present}
    else:
        document = {"machine_info": environment, "benchmarks": benchmarks}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": 1} | document))
    return path
