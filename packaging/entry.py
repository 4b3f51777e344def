"""The first Python that the single executable runs, in place of PyInstaller's own start-up."""

import gc
import sys

gc.disable()  # the command turns it on again
sys.frozen = True

from recall import unpacked  # noqa: E402
from recall.cli.main import run  # noqa: E402

unpacked.settle_in()
run()
