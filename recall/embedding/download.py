"""Fetching a model from Hugging Face: recall's only use of the network."""

import hashlib
import os
import shutil
from importlib.util import find_spec

from recall import locks
from recall.caller import Caller
from recall.embedding.models import DEFAULT_MODEL, EXTRA_NEEDED, ONNX_FILES, Model
from recall.errors import ModelError

# The int8 export of the default model, and the SHA-256 of each file taken from it.
_DEFAULT_EXPORT = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_FILES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_DESCRIPTIONS = ("1_Pooling/config.json", "config_sentence_transformers.json")


def ensure(caller: Caller, model: Model) -> None:
    if model.is_fetched:
        return
    if os.path.isabs(model.name):
        raise ModelError(f"the model folder {model.name} does not exist. Check RECALL_MODEL")
    with locks.hold(caller, "download"):
        if not model.is_fetched:
            fetch(model.name, model.folder)


def fetch(name: str, folder: str) -> None:
    """Put the model in the folder, whole or not at all."""
    # Xet keeps caches and logs outside recall's folders.
    for switch in ("TELEMETRY", "XET", "PROGRESS_BARS"):
        os.environ[f"HF_HUB_DISABLE_{switch}"] = "1"  # noqa: TID251
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # noqa: TID251
    draft = f"{folder}.part"
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    try:
        if name == DEFAULT_MODEL:
            _fetch_default(draft)
        else:
            _fetch_other(name, draft)
    except ModelError:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    except Exception as error:  # the hub's client raises its own, its HTTP library's and OSError
        shutil.rmtree(draft, ignore_errors=True)
        reason = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise ModelError(
            f"cannot fetch {name} from Hugging Face ({reason}). Check the name and the network, "
            "or set RECALL_MODEL to a folder that holds a model"
        ) from error
    shutil.rmtree(f"{draft}/.cache", ignore_errors=True)
    for parent, _, files in os.walk(draft):
        os.chmod(parent, 0o700)
        for file in files:
            os.chmod(os.path.join(parent, file), 0o600)
    os.rename(draft, folder)


def _fetch_default(folder: str) -> None:
    from huggingface_hub import hf_hub_download

    for name, expected in _DEFAULT_FILES.items():
        path = hf_hub_download(_DEFAULT_EXPORT, name, revision=_DEFAULT_REVISION, local_dir=folder)
        with open(path, "rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                raise ModelError(f"the downloaded {name} has the wrong SHA-256. Try again later")


def _fetch_other(name: str, folder: str) -> None:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch_if_there(file: str) -> bool:
        try:
            hf_hub_download(name, file, local_dir=folder)
        except LocalEntryNotFoundError as error:
            # Mirrors answer a plain 404. Any other failure says nothing about the file.
            if getattr(getattr(error.__cause__, "response", None), "status_code", None) != 404:
                raise
            return False
        except EntryNotFoundError:
            return False
        return True

    hf_hub_download(name, "config.json", local_dir=folder)  # fails if there is no such model
    if export := next(filter(fetch_if_there, ONNX_FILES), None):
        hf_hub_download(name, "tokenizer.json", local_dir=folder)
        for file in (f"{export}_data", *_DESCRIPTIONS):
            fetch_if_there(file)
    elif find_spec("sentence_transformers"):
        wanted = ["*.json", "*.txt", "*.model", "*.safetensors"]
        snapshot_download(name, local_dir=folder, allow_patterns=wanted)
    else:
        raise ModelError(f"{name} {EXTRA_NEEDED}")
