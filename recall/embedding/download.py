"""Fetching a model from Hugging Face: recall's only use of the network."""

import hashlib
import os
import shutil
from glob import glob
from importlib.util import find_spec
from urllib.parse import urlsplit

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
_LIBRARY_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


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
    # Desktops write `socks://` for what the HTTP client knows only as `socks5://`.
    for variable, value in list(os.environ.items()):  # noqa: TID251
        if variable.lower().endswith("_proxy") and value.startswith("socks://"):
            os.environ[variable] = value.replace("socks", "socks5", 1)  # noqa: TID251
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
        raise ModelError(
            f"cannot fetch {name}: {_explain(error)}, "
            "or set RECALL_MODEL to a folder that holds a model"
        ) from error
    shutil.rmtree(f"{draft}/.cache", ignore_errors=True)
    for parent, _, files in os.walk(draft):
        os.chmod(parent, 0o700)
        for file in files:
            os.chmod(os.path.join(parent, file), 0o600)
    os.rename(draft, folder)


def _status(error: BaseException) -> int | None:
    """The HTTP status behind an error, which the hub's client may have wrapped in its own."""
    responses = (getattr(found, "response", None) for found in (error, error.__cause__))
    return next((response.status_code for response in responses if response is not None), None)


def _explain(error: BaseException) -> str:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set, and Hugging Face's cache lacks it. Unset that"
    host = urlsplit(constants.ENDPOINT).netloc.rpartition("@")[2]
    if status := _status(error):
        is_passing = status == 429 or status >= 500
        fix = "Try again later" if is_passing else "Check the name, HF_ENDPOINT and any HF_TOKEN"
        return f"{host} answered {status}. {fix}"
    cause = error.__cause__ or error
    reason = str(cause).strip().partition("\n")[0][:120] or type(cause).__name__
    return f"the download from {host} failed ({reason}). Check the network, any proxy and the disk"


def _cached(name: str, file: str, revision: str | None = None) -> str | None:
    """The file in the cache that Hugging Face's own tools fill. recall only reads it."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, file, revision=revision)
    return path if isinstance(path, str) else None


def _copy(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.copyfile(source, target)


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch_default(folder: str) -> None:
    from huggingface_hub import hf_hub_download

    for name, expected in _DEFAULT_FILES.items():
        copies = (_cached(_DEFAULT_EXPORT, name, at) for at in (_DEFAULT_REVISION, None))
        if copy := next((path for path in copies if path and _sha256(path) == expected), None):
            _copy(copy, f"{folder}/{name}")
            continue
        path = hf_hub_download(
            _DEFAULT_EXPORT, name, revision=_DEFAULT_REVISION, local_dir=folder, token=False
        )
        if _sha256(path) != expected:
            raise ModelError(f"the downloaded {name} has the wrong SHA-256. Try again later")


def _fetch_other(name: str, folder: str) -> None:
    from huggingface_hub import get_token

    try:
        # Without the user's token first: an expired one is refused even for a public model.
        _download_other(name, folder, token=False)
    except Exception as error:
        if _status(error) in (401, 403, 404) and get_token():
            _download_other(name, folder, token=True)
        elif not _copy_other(name, folder):
            raise


def _download_other(name: str, folder: str, token: bool) -> None:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError

    def download(file: str) -> None:
        hf_hub_download(name, file, local_dir=folder, token=token)

    def download_if_there(file: str) -> bool:
        try:
            download(file)
        except EntryNotFoundError as error:
            if _status(error) != 404:  # any other failure says nothing about the file
                raise
            return False
        return True

    download("config.json")  # fails if there is no such model
    if export := next(filter(download_if_there, ONNX_FILES), None):
        download("tokenizer.json")
        for file in (f"{export}_data", *_DESCRIPTIONS):
            download_if_there(file)
    elif find_spec("sentence_transformers"):
        snapshot_download(name, local_dir=folder, allow_patterns=_LIBRARY_FILES, token=token)
    else:
        raise ModelError(f"{name} {EXTRA_NEEDED}")


def _copy_other(name: str, folder: str) -> bool:
    """Take the model from the cache, if enough of it is there."""
    export = next((file for file in ONNX_FILES if _cached(name, file)), None)
    if export and (known := _cached(name, "tokenizer.json")):
        patterns = [export, f"{export}_data", "tokenizer.json", *_DESCRIPTIONS]
    elif find_spec("sentence_transformers") and (known := _cached(name, "model.safetensors")):
        patterns = [f"**/{pattern}" for pattern in _LIBRARY_FILES]
    else:
        return False
    snapshot = os.path.dirname(known)
    shutil.rmtree(folder, ignore_errors=True)
    for pattern in patterns:
        for file in glob(pattern, root_dir=snapshot, recursive=True):
            _copy(f"{snapshot}/{file}", f"{folder}/{file}")
    return True
