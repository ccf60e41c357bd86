"""Load the user's model and its inputs, and run it in any mode."""

import contextlib
import json
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tensorflow as tf

from tfconform.exits import CannotJudgeError, shorten
from tfconform.tolerance import Array

_MAX_INPUT_BYTES = 2**31
_FLOATS = ("bfloat16", "float16", "float32", "float64")  # the coarsest first


@dataclass
class UserModel:
    call: Callable[[dict[str, tf.Tensor]], Any]
    inputs: dict[str, tf.Tensor]
    owner: Any  # a SavedModel's variables live only as long as it does

    def function(self, mode: str) -> Callable[[dict[str, tf.Tensor]], Any]:
        if mode == "eager":
            return self._unrewritten
        compiled: Callable[..., Any] = tf.function(
            lambda inputs: self.call(inputs), jit_compile=mode == "xla"
        )
        return compiled

    def _unrewritten(self, inputs: dict[str, tf.Tensor]) -> Any:
        """A SavedModel is always a graph. With no rewrites, that runs the ops that eager would."""
        earlier = tf.config.optimizer.get_experimental_options().get(
            "disable_meta_optimizer", False
        )
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
        try:
            return self.call(inputs)
        finally:
            tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": earlier})

    def outputs(self, mode: str, inputs: dict[str, tf.Tensor] | None = None) -> list[Array]:
        return arrays(self.function(mode)(inputs or self.inputs))

    def coarsest_dtype(self) -> str:
        """Its outputs may be float32 though it computes in half."""
        graph = self.function("graph").get_concrete_function(self.inputs).graph.as_graph_def()  # type: ignore[attr-defined]
        nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
        used = {tf.as_dtype(a.type).name for node in nodes for a in node.attr.values() if a.type}
        return next((dtype for dtype in _FLOATS if dtype in used), "float32")


def arrays(outputs: Any) -> list[Array]:
    leaves = tf.nest.flatten(outputs, expand_composites=True)
    return [np.asarray(tf.cast(x, "float32") if x.dtype == tf.bfloat16 else x) for x in leaves]


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (CannotJudgeError, tf.errors.ResourceExhaustedError):
        raise
    except Exception as error:  # a damaged file raises a dozen kinds
        raise CannotJudgeError(f"{what}: {shorten(f'{type(error).__name__}: {error}')}") from None


def load(path: Path, inputs_path: Path) -> UserModel:
    with _explained(f"{path.name} is damaged, or no model that this version can load"):
        call, specifications, owner = _saved_model(path) if path.is_dir() else _keras_file(path)
    model = UserModel(call, _fitted(_read(inputs_path), specifications), owner)
    with _explained(f"{path.name} does not run on {inputs_path.name}"):
        model.outputs("eager")
    return model


def _saved_model(path: Path) -> tuple[Any, dict[str, Any], Any]:
    if not any(path.glob("saved_model.pb*")):
        raise CannotJudgeError(f"{path.name} is a folder with no saved_model.pb, so no SavedModel")
    loaded = tf.saved_model.load(str(path))
    if "serving_default" not in loaded.signatures and len(loaded.signatures) != 1:
        names = list(loaded.signatures)
        raise CannotJudgeError(
            f"{path.name} has the signatures {names}; save one as serving_default"
        )
    signature = loaded.signatures.get("serving_default") or next(iter(loaded.signatures.values()))
    return lambda inputs: signature(**inputs), signature.structured_input_signature[1], loaded


def _keras_file(path: Path) -> tuple[Any, dict[str, Any], Any]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            configuration = file.attrs.get("model_config")
        if configuration is None:
            raise CannotJudgeError(f"{path.name} holds weights alone; save the whole model")
        json.loads(configuration, object_hook=lambda entry: _refuse_code(entry, path))
    model = tf.keras.models.load_model(str(path), compile=False, safe_mode=True)
    specifications = {each.name.partition(":")[0]: each for each in model.inputs}
    structure = (
        getattr(model, "_inputs_struct", None) or getattr(model, "_nested_inputs", None)
        if len(specifications) > 1
        else None
    )

    def call(inputs: dict[str, tf.Tensor]) -> Any:
        ordered = [inputs[name] for name in specifications]
        packed = ordered[0] if structure is None else tf.nest.pack_sequence_as(structure, ordered)
        return model(packed, training=False)

    return call, specifications, model


def _refuse_code(entry: dict[str, Any], path: Path) -> None:
    """Most versions of Keras ignore safe mode in an .h5 file, and would run what it holds."""
    if entry.get("class_name") in ("Lambda", "__lambda__"):
        raise CannotJudgeError(
            f"{path.name} holds Python code in a Lambda layer, which safe mode does not run; "
            "export it as a SavedModel"
        )


def _read(path: Path) -> dict[str, Array]:
    with (
        _explained(f"{path.name} is no .npz file of plain arrays"),
        np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as file,
    ):
        if sum(member.file_size for member in zipfile.ZipFile(path).infolist()) > _MAX_INPUT_BYTES:
            raise CannotJudgeError(f"{path.name} holds over 2 GB; one batch is enough")
        return {name: np.asarray(file[name]) for name in file}


def _fitted(given: dict[str, Array], specifications: dict[str, Any]) -> dict[str, tf.Tensor]:
    """By name. A lone array fits a lone input, whatever either is called."""
    if len(given) == len(specifications) == 1:
        given = dict(zip(specifications, given.values(), strict=True))
    if not specifications.keys() <= given.keys():
        raise CannotJudgeError(
            f"the model takes {list(specifications)}, but --inputs has {list(given)}"
        )
    tensors = {}
    for name, wanted in specifications.items():
        values, shape, dtype = given[name], tf.TensorShape(wanted.shape), tf.as_dtype(wanted.dtype)
        if not shape.is_compatible_with(values.shape) or not values.size:
            raise CannotJudgeError(f"input {name} must have shape {shape}, but has {values.shape}")
        with _explained(f"input {name} must be {dtype.name}, but is {values.dtype}"):
            cast = values if dtype == tf.string else values.astype(dtype.as_numpy_dtype)
            if dtype.is_integer and not np.array_equal(cast, values):
                raise ValueError("its values would change")
            tensors[name] = tf.constant(cast, dtype)
    return tensors
