"""Save all that training needs to carry on, in one .npz file that holds no pickle."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from reference.objective import Model
from reference.optimizers import Slots

FORMAT = 1
_DIFFERENCES = {
    "architecture": "another architecture",
    "settings": "other training settings",
    "data": "other data",
    "seed": "another random_state",
}


class CheckpointError(ValueError):
    """The file cannot be resumed from, and has been left as it was."""


@dataclass
class History:
    """One entry an epoch."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


@dataclass
class Progress:
    model: Model
    best: Model  # by validation loss; with no validation data, the latest
    slots: list[Slots] = field(default_factory=list)
    phase: int = 0
    epoch: int = 0  # finished in this phase
    stale_epochs: int = 0
    history: History = field(default_factory=History)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: dict[str, dict[str, Any]]  # of the run, under the keys of _DIFFERENCES

    def save(self, progress: Progress, rng: np.random.Generator) -> None:
        """Replace the file in one step, so that a kill leaves the last one whole."""
        header = {
            "format": FORMAT,
            "identity": self.identity,
            "counts": [progress.phase, progress.epoch, progress.stale_epochs],
            "slots": list(map(len, progress.slots)),
            "history": asdict(progress.history),
            "rng": rng.bit_generator.state,
        }
        leaves = tf.nest.flatten([progress.model, progress.best, progress.slots])
        draft = self.path.with_name(f".{self.path.name}.tmp")
        with draft.open("wb") as file:
            np.savez(file, *map(np.asarray, leaves), header=json.dumps(header, default=_plain))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)

    def resume(self, start: Progress, rng: np.random.Generator) -> Progress:
        """Return the saved progress and rewind `rng` to it. With no file yet, return `start`."""
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return start
        header, arrays = self._read()
        ours = json.loads(json.dumps(self.identity, default=_plain))
        for aspect, words in _DIFFERENCES.items():
            # Only what the file names, so that a setting added later leaves it usable.
            for name, theirs in header["identity"][aspect].items():
                if ours[aspect].get(name) != theirs:
                    detail = f"{name} {theirs}, not {ours[aspect].get(name)}"
                    raise self._refusal(f"was made with {words} ({detail})")
        shape = [start.model, start.best, [(0,) * count for count in header["slots"]]]
        model, best, slots = tf.nest.pack_sequence_as(shape, list(map(tf.constant, arrays)))
        rng.bit_generator.state = header["rng"]
        phase, epoch, stale_epochs = header["counts"]
        return Progress(
            model, best, slots, phase, epoch, stale_epochs, History(**header["history"])
        )

    def _read(self) -> tuple[dict[str, Any], list[Any]]:
        if self.path.is_dir():
            raise self._refusal("is a folder, and a checkpoint is one file")
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                header = json.loads(archive["header"].item())
                if header["format"] <= FORMAT:  # reading an array verifies its CRC
                    count = 2 * len(header["identity"]["architecture"]["shapes"])
                    return header, [
                        archive[f"arr_{i}"] for i in range(count + sum(header["slots"]))
                    ]
        except PermissionError:
            raise
        except Exception as error:  # a damaged zip file raises a dozen kinds
            raise self._refusal("is damaged, or is no checkpoint of ours") from error
        raise self._refusal(f"has format {header['format']}, from a newer release")

    def _refusal(self, cause: str) -> CheckpointError:
        return CheckpointError(
            f"{self.path} {cause}. It is untouched; name another to start afresh"
        )


def _plain(value: Any) -> Any:
    """A parameter grid hands out NumPy's numbers, which JSON does not know."""
    return value.item()
