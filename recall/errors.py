"""Failures that the user can act on. Each message names the cause and the mend."""


class RecallError(Exception):
    exit_status = 1


class UsageError(RecallError):
    exit_status = 2


class BusyError(RecallError):
    """Another recall process holds what this one needs."""


class ModelError(RecallError):
    """The embedding model cannot be had or run."""


class PluginError(RecallError):
    """A plugin failed or broke the contract."""
