"""Memory that a worker shares with its renewer process: one state byte per lease."""

import mmap
import os
import tempfile

# The states of an entry.
UNUSED = 0
PREFETCHED = 1  # The renewer releases the job if the worker stalls.
CLAIMED = 2  # The renewer renews the lease if the worker stalls.

_ENTRY_COUNT = 1 << 24  # The file is sparse, and indexes are reused.


def create_table_file() -> int:
    """Returns the descriptor of an anonymous file."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("troupe-leases")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _ENTRY_COUNT)
    return descriptor


def map_table(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, _ENTRY_COUNT)
