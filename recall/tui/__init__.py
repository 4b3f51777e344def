"""The interactive browser. Only `recall browse` imports it."""
