"""Search everything you worked out with AI coding agents. docs/python.md describes this API."""

from recall.errors import BusyError, ModelError, NotFoundError, RecallError, StoreError, UsageError
from recall.version import __version__

__all__ = [
    "BusyError", "ModelError", "NotFoundError", "Recall", "RecallError", "StoreError", "UsageError",
    "__version__",
]  # fmt: skip

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from recall.api.reading import Recall
else:

    def __getattr__(name):
        if name != "Recall":
            raise AttributeError(f"module 'recall' has no attribute {name!r}")
        from recall.api.reading import Recall

        return Recall
