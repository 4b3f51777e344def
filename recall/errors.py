"""Failures that the user can act on. Each message names the cause and the fix."""


class RecallError(Exception):
    exit_status = 1


class UsageError(RecallError):
    exit_status = 2


class NotFoundError(RecallError):
    """An id or a path names nothing that is stored, or more than one thing."""


class StoreError(RecallError):
    """The store is damaged, read-only, full, or not this version's to open."""


class BusyError(RecallError):
    """Another recall process holds what this one needs."""


class ModelError(RecallError):
    """The embedding model cannot be fetched or run."""


class PluginError(RecallError):
    """A plugin failed or broke the contract."""


class RunawayError(PluginError):
    """The plugin is to be stopped, rather than given the next line."""


class LockedError(PluginError):
    """An agent has locked its database, which passes by itself."""


def from_os_error(error: OSError) -> RecallError:
    return RecallError(f"{error.filename or 'cannot go on'}: {error.strerror or error}")
