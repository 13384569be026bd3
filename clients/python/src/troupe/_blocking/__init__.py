"""Blocking wrappers of the `troupe.aio` classes, which run on a background thread."""
