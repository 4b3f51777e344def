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


def _setting(caller: Caller) -> str:
    return (caller.environment.get("RECALL_MODEL") or settings.get(caller, "model", "")).strip()


def configured(caller: Caller) -> Model:
    """The model that the caller would give a store that has none."""
    return named(caller, _setting(caller))


def in_use(caller: Caller, stored: str | None, first: Model | None = None) -> Model:
    """The model of a store whose vectors have the identity `stored`; `first` if it has none.

    If its folder has other weights by now, its identity differs from theirs.
    """
    if stored is None:
        return first or configured(caller)
    if stored.startswith("/"):
        return named(caller, stored.rpartition(" [")[0])
    return _published(caller, stored)


def asked_for(caller: Caller, stored: str | None) -> Model:
    """The model that the caller names. To name none is to ask for the store's."""
    return configured(caller) if _setting(caller) else in_use(caller, stored)


def pending_change(caller: Caller, stored: str | None) -> str | None:
    """What to say to a caller who asks for another model than the store's."""
    wanted = asked_for(caller, stored)
    if stored in (None, wanted.identity):
        return None
    from shlex import quote

    # An MCP server's variable may not be the shell's.
    variable = f"RECALL_MODEL={quote(wanted.name)} " * bool(caller.environment.get("RECALL_MODEL"))
    step = f"`{variable}recall index --wait` embeds everything again"
    present = in_use(caller, stored).name
    if present == wanted.name:
        return f"the model's files have changed or gone. {step} with what is in {present}"
    return f"the store keeps its model, {present}. {step} with {wanted.name}"


def named(caller: Caller, name: str) -> Model:
    """A model by its Hugging Face name, or by its folder."""
    if name.lower() in _DEFAULT_NAMES:
        return _published(caller, DEFAULT_MODEL)
    is_here = caller.folder and os.path.isdir(caller.absolute(name))
    if not (name.startswith(("/", "~", ".")) or is_here):
        return _published(caller, name if "/" in name else f"sentence-transformers/{name}")
    folder = caller.absolute(name)
    # Other weights put in the same folder make another model.
    weights = [f"{folder}/{file}" for file in (*ONNX_FILES, "model.safetensors")]
    statuses = [os.stat(path) for path in weights if os.path.isfile(path)]
    identity = f"{folder} {[(s.st_size, int(s.st_mtime)) for s in statuses]}"
    return Model(folder, folder, identity, caller.data_path("models", "optimised"))


def _published(caller: Caller, name: str) -> Model:
    folder = caller.data_path("models", name.replace("/", "--"))
    if name == DEFAULT_MODEL and os.path.isdir(shipped := bundled_path("model")):
        folder = shipped
    return Model(name, folder, name, caller.data_path("models", "optimised"))
