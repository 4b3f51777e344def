"""Comparing a typed path with stored ones, without loading the redactor unless it is needed."""

from recall import settings
from recall.caller import Caller


def as_stored(caller: Caller, path: str) -> str:
    """With markers where the user's redaction patterns put them."""
    if not settings.redaction_patterns(caller):
        return path
    from recall.privacy.redaction import shared_redactor

    return shared_redactor(caller).redact_path(path)
