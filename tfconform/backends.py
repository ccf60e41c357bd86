"""The start-up settings that change which CPU kernel runs."""

from typing import Any

NAMES = ("onednn_flipped", "threads_1", "threads_8")


def variables(backend: str | None, environment: dict[str, Any]) -> dict[str, str]:
    """What to set for `backend`. None stands for the user's own settings."""
    if backend is None:
        return {}
    if backend == "onednn_flipped":
        return {"TF_ENABLE_ONEDNN_OPTS": str(int(not environment["onednn"]))}
    return {"TF_NUM_INTRAOP_THREADS": backend.removeprefix("threads_")}


def uses_onednn(backend: str | None, environment: dict[str, Any]) -> bool:
    return bool(environment["onednn"] != (backend == "onednn_flipped"))


def threads(backend: str | None, environment: dict[str, Any]) -> int:
    chosen = variables(backend, environment).get("TF_NUM_INTRAOP_THREADS")
    return int(chosen or environment["threads"]["intra"] or environment["cpu"]["logical_cores"])
