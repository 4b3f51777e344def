"""Which model is in use, and where its files are."""

import os
from typing import NamedTuple

from recall import settings
from recall.paths import bundled_path, data_path

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_NAMES = {"", DEFAULT_MODEL.lower(), "all-minilm-l6-v2", "xenova/all-minilm-l6-v2"}

# In order of preference, under the model's folder.
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class Model(NamedTuple):
    name: str
    folder: str  # it exists once the model has been fetched
    identity: str  # vectors with different identities are never mixed

    @property
    def is_fetched(self) -> bool:
        return os.path.isdir(self.folder)

    def onnx_file(self) -> str | None:
        paths = (os.path.join(self.folder, name) for name in ONNX_FILES)
        return next(filter(os.path.isfile, paths), None)


def configured() -> Model:
    return named((os.environ.get("RECALL_MODEL") or settings.get("model", "")).strip())


def named(name: str) -> Model:
    """A model by its Hugging Face name, or by its folder."""
    if name.lower() in _DEFAULT_NAMES:
        shipped = bundled_path("model")
        folder = shipped if os.path.isdir(shipped) else _download_folder(DEFAULT_MODEL)
        return Model(DEFAULT_MODEL, folder, DEFAULT_MODEL)
    if not name.startswith(("/", "~", ".")) and not os.path.isdir(name):
        name = name if "/" in name else f"sentence-transformers/{name}"
        return Model(name, _download_folder(name), name)
    folder = os.path.abspath(os.path.expanduser(name))
    # Other weights put in the same folder make another model.
    weights = [f"{folder}/{file}" for file in (*ONNX_FILES, "model.safetensors")]
    statuses = [os.stat(path) for path in weights if os.path.isfile(path)]
    return Model(folder, folder, f"{folder} {[(s.st_size, int(s.st_mtime)) for s in statuses]}")


def _download_folder(name: str) -> str:
    return data_path("models", name.replace("/", "--"))
