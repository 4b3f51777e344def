"""Which model is in use, and where its files are."""

import os
from typing import NamedTuple

from recall import settings
from recall.caller import Caller
from recall.paths import bundled_path

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_NAMES = {"", DEFAULT_MODEL.lower(), "all-minilm-l6-v2", "xenova/all-minilm-l6-v2"}

# In order of preference, under the model's folder.
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")

EXTRA_NEEDED = (
    "has no ONNX export. Install recall with its sentence-transformers extra to run it, "
    "or name another model"
)


class Model(NamedTuple):
    name: str
    folder: str  # it exists once the model has been fetched
    identity: str  # vectors with different identities are never mixed
    optimised: str  # the folder for a faster copy of it

    @property
    def is_fetched(self) -> bool:
        return os.path.isdir(self.folder)

    def onnx_file(self) -> str | None:
        paths = (os.path.join(self.folder, name) for name in ONNX_FILES)
        return next(filter(os.path.isfile, paths), None)


def configured(caller: Caller) -> Model:
    name = caller.environment.get("RECALL_MODEL") or settings.get(caller, "model", "")
    return named(caller, name.strip())


def named(caller: Caller, name: str) -> Model:
    """A model by its Hugging Face name, or by its folder."""
    optimised = caller.data_path("models", "optimised")
    if name.lower() in _DEFAULT_NAMES:
        shipped = bundled_path("model")
        folder = shipped if os.path.isdir(shipped) else _download_folder(caller, DEFAULT_MODEL)
        return Model(DEFAULT_MODEL, folder, DEFAULT_MODEL, optimised)
    is_here = caller.folder and os.path.isdir(caller.absolute(name))
    if not (name.startswith(("/", "~", ".")) or is_here):
        name = name if "/" in name else f"sentence-transformers/{name}"
        return Model(name, _download_folder(caller, name), name, optimised)
    folder = caller.absolute(name)
    # Other weights put in the same folder make another model.
    weights = [f"{folder}/{file}" for file in (*ONNX_FILES, "model.safetensors")]
    statuses = [os.stat(path) for path in weights if os.path.isfile(path)]
    return Model(
        folder, folder, f"{folder} {[(s.st_size, int(s.st_mtime)) for s in statuses]}", optimised
    )


def _download_folder(caller: Caller, name: str) -> str:
    return caller.data_path("models", name.replace("/", "--"))
