"""How much time, memory and output a plugin gets. Each grows with what it is given to read."""

import signal

from recall.errors import PluginError

MAX_MEMORY = 768 << 20
_CPU_SECONDS = 2.0
_BYTES_PER_CPU_SECOND = 4 << 20
_OUTPUT_BYTES = 16 << 20
_OUTPUT_PER_BYTE = 16
# What calls that each stay under the limit may waste between them.
_SLOW_CALL_SECONDS = 0.005
_WASTED_SECONDS = 4.0


class RunawayError(PluginError):
    """The plugin is to be stopped, rather than given the next line."""


def allow_time(size: int = 0) -> None:
    """Have the kernel kill this process if it computes for too long from now.

    Nothing gentler can interrupt a Lua pattern match. CPU time is counted, so that a busy or
    sleeping machine stops no plugin.
    """
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS + size / _BYTES_PER_CPU_SECOND)


class Allowance:
    """One plugin's. Only the host renews it, before each call."""

    def __init__(self) -> None:
        self._output = _OUTPUT_BYTES
        self._wasted = 0.0

    def renew(self, size: int) -> None:
        allow_time(size)
        self._output = _OUTPUT_BYTES + _OUTPUT_PER_BYTE * size

    def extend(self, size: int) -> None:
        """During a call, for input that the plugin has not had before."""
        left, _ = signal.getitimer(signal.ITIMER_PROF)
        signal.setitimer(signal.ITIMER_PROF, left + size / _BYTES_PER_CPU_SECOND)
        self._output += _OUTPUT_PER_BYTE * size

    def spend_output(self, size: int) -> None:
        self._output -= size
        if self._output < 0:
            raise RunawayError("it returned far more than it was given to read")

    def settle(self, seconds: float) -> None:
        """After a call that took this long by the clock."""
        if seconds < _SLOW_CALL_SECONDS:
            self._wasted = max(0.0, self._wasted - _SLOW_CALL_SECONDS / 10)
            return
        left, _ = signal.getitimer(signal.ITIMER_PROF)
        self._wasted = max(0.0, self._wasted + _CPU_SECONDS - left - _SLOW_CALL_SECONDS)
        if self._wasted > _WASTED_SECONDS:
            raise RunawayError("the plugin ran for too long and was stopped")
