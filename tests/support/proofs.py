"""How hard the proofs try. bench/durability.py runs them at full length."""

import os

IS_LONG = os.environ.get("LONG_PROOFS") == "1"


def effort(quick, long):
    return long if IS_LONG else quick
