"""Rows for a user with ACL restrictions on commands and keys."""

from bench.catalog.in_memory import SET, make_command_row
from bench.catalog.native import GET
from bench.harness.load import make_fill
from bench.harness.rows import ServerSetup

RESTRICT_DEFAULT_USER = "ACL SETUSER default resetkeys ~other:* ~key:* -@pubsub -> +OK"
RESTRICTED = ServerSetup((make_fill(SET), make_fill(RESTRICT_DEFAULT_USER, keys=1)))

ROWS = [
    make_command_row("acl-get", "GET as a restricted user, depth 64", RESTRICTED, GET),
    make_command_row("acl-set", "SET as a restricted user, depth 64", RESTRICTED, SET),
]
