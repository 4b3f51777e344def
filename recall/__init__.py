"""Search everything you worked out with AI coding agents."""

__version__ = "0.1.0"
