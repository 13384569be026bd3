"""The implementation, which runs on an event loop. Not thread-safe unless noted."""
