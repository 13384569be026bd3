"""All benchmark rows. Adjacent rows with an equal setup reuse the same servers."""

from bench.catalog import (
    acl,
    cache,
    clients,
    durable,
    frameworks,
    import_export,
    in_memory,
    jobs,
    many_connections,
    more_types,
    native,
    replicated,
    scripts,
    web,
)

ROWS = [
    *in_memory.ROWS,
    *many_connections.ROWS,
    *more_types.ROWS,
    *cache.ROWS,
    *native.ROWS,
    *acl.ROWS,
    *scripts.ROWS,
    *durable.ROWS,
    *import_export.ROWS,
    *jobs.ROWS,
    *web.ROWS,
    *replicated.ROWS,
    *frameworks.ROWS,
    *clients.ROWS,
]
