"""Running a model: on ONNX Runtime where it has an export, else through sentence-transformers."""

import json
import os
import shutil
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from recall.embedding.models import EXTRA_NEEDED, Model
from recall.errors import ModelError

_MAX_TOKENS = 256

Vector = NDArray[np.float32]


class Encoder(Protocol):
    def encode(self, text: str, *, is_query: bool = False) -> Vector:
        """A vector of length one. Safe to call from several threads."""


@lru_cache(maxsize=1)
def load(model: Model) -> Encoder:
    """The model must have been fetched."""
    export = model.onnx_file()
    try:
        return OnnxEncoder(model, export) if export else LibraryEncoder(model.folder)
    except ImportError as error:
        raise ModelError(f"{model.name} {EXTRA_NEEDED}") from error
    except Exception as error:  # the runtimes' errors share no narrower base
        reason = str(error).partition("\n")[0][:160]
        raise ModelError(
            f"cannot load the model in {model.folder} ({reason}). Fix or delete that folder"
        ) from error


def quantise(vector: Vector) -> bytes:
    """One signed byte a dimension, padded to whole bytes of sign bits. Only direction is kept."""
    scaled = np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8)
    return bytes(scaled.tobytes()) + bytes(-len(scaled) % 8)


class OnnxEncoder:
    """Takes one text a call: int8 models scale each batch as a whole, so a text's vector would
    otherwise depend on its neighbours. Threads, not batches, fill the cores."""

    def __init__(self, model: Model, export: str) -> None:
        folder = model.folder
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._session = _open_session(export, model.optimised)
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        pooling = _description(folder, "1_Pooling/config.json")
        self._uses_first_token = pooling.get("pooling_mode_cls_token") or (
            pooling.get("pooling_mode") == "cls"
        )
        prompts = _description(folder, "config_sentence_transformers.json").get("prompts") or {}
        self._query_prompt = prompts.get("query") or ""
        self._passage_prompt = prompts.get("document") or prompts.get("passage") or ""

    def encode(self, text: str, *, is_query: bool = False) -> Vector:
        prompt = self._query_prompt if is_query else self._passage_prompt
        tokens = np.array([self._tokenizer.encode(prompt + text).ids], dtype=np.int64)
        given = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(tokens.size)[None],
        }
        states = self._session.run([self._output], {name: given[name] for name in self._inputs})[0][
            0
        ]
        if states.ndim == 2:
            states = states[0] if self._uses_first_token else states.mean(axis=0)
        vector: Vector = states / np.linalg.norm(states)
        return vector


def _open_session(export: str, copies: str) -> Any:
    status = os.stat(export)
    mark = f"{status.st_size}-{status.st_mtime_ns}-{_runtime().__version__}"
    folder = os.path.join(copies, mark)
    # Anything may go wrong with the copy, such as a read-only store, and the export still runs.
    with suppress(Exception):
        if not os.path.isdir(folder):
            _optimise(export, folder)
        return _session(f"{folder}/graph.onnx", _options("ORT_DISABLE_ALL"))
    return _session(export, _options("ORT_ENABLE_EXTENDED"))


def _optimise(export: str, folder: str) -> None:
    """Keep an optimised graph, with its weights in a file that is mapped rather than parsed.

    It loads in a quarter of the time.
    """
    parent, draft = os.path.dirname(folder), f"{folder}.{os.getpid()}"
    for place in (os.path.dirname(parent), parent, draft):
        os.makedirs(place, 0o700, exist_ok=True)
    try:
        options = _options("ORT_ENABLE_EXTENDED")  # higher levels tie the graph to one processor
        options.optimized_model_filepath = f"{draft}/graph.onnx"
        setting = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(setting, "weights")
        _session(export, options)
        for name in os.listdir(draft):
            os.chmod(f"{draft}/{name}", 0o600)
        os.rename(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for other in os.listdir(parent):
        if other != os.path.basename(folder):
            shutil.rmtree(f"{parent}/{other}", ignore_errors=True)


def _options(level: str) -> Any:
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = getattr(_runtime().GraphOptimizationLevel, level)
    return options


def _session(path: str, options: Any) -> Any:
    return _runtime().InferenceSession(path, options, ["CPUExecutionProvider"])


def _description(folder: str, name: str) -> dict[str, Any]:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        return {}
    with open(path, "rb") as file:
        return dict(json.load(file))


class LibraryEncoder:
    def __init__(self, folder: str) -> None:
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # noqa: TID251
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(folder, device="cpu", local_files_only=True)
        self._lock = threading.Lock()  # its tokeniser is not for sharing; PyTorch has own threads

    def encode(self, text: str, *, is_query: bool = False) -> Vector:
        encode = self._model.encode_query if is_query else self._model.encode_document
        with self._lock:
            vector: Vector = encode(text, normalize_embeddings=True, show_progress_bar=False)
        return vector


def _runtime() -> Any:
    # Read at import. Without it, ONNX Runtime opens sockets and writes a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # noqa: TID251
    import onnxruntime  # noqa: TID251

    return onnxruntime
