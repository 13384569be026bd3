"""Parses a URL into server addresses and connection settings."""

import os
import re
import ssl
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from troupe._core.call import Argument

_DEFAULT_URL = "troupe://127.0.0.1:6379"
_DEFAULT_CALL_TIMEOUT_SECONDS = 30.0
_TLS_PARAMETERS = ("ca", "cert", "key")
_PARAMETERS = ("db", "direct", "shard", "call-timeout", *_TLS_PARAMETERS)
_TLS_SCHEMES = ("troupes", "rediss")
_SCHEMES = ("troupe", "redis", "unix", *_TLS_SCHEMES)
_HOSTS_PATTERN = re.compile(r"^(\w+://(?:[^/?#]*@)?)(?P<hosts>[^/?#]*)")


class Node(NamedTuple):
    host: str
    port: int | None  # If None, `host` is the path of a Unix socket.

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


@dataclass(frozen=True)
class Address:
    nodes: tuple[Node, ...]
    is_direct: bool  # Use the only node regardless of its role.
    shard: str | None  # The shard for commands without keys.
    tls: ssl.SSLContext | None
    tls_files: dict[str, str] | None  # The files of `tls`, if the URL named them.
    call_timeout: float  # In seconds; 0 is no limit.
    database: int
    credentials: tuple[Argument, ...] = field(repr=False)  # For AUTH.

    def __str__(self) -> str:
        return ",".join(map(str, self.nodes))


def _parse_node(text: str) -> Node:
    parts = urlsplit(f"//{text.strip()}")
    return Node(
        parts.hostname or "127.0.0.1", 6379 if parts.port is None else parts.port
    )


def create_tls_context(files: dict[str, str]) -> ssl.SSLContext:
    if "key" in files and "cert" not in files:
        raise ValueError("the URL's parameter 'key' requires 'cert'")
    try:
        context = ssl.create_default_context(cafile=files.get("ca"))
        if "cert" in files:
            context.load_cert_chain(files["cert"], files.get("key"))
    except OSError as error:
        raise ValueError(f"cannot load {', '.join(files.values())}: {error}") from error
    return context


def _parse_query(query: str) -> dict[str, str]:
    parameters: dict[str, str] = {}
    for name, value in parse_qsl(query.replace("+", "%2B"), keep_blank_values=True):
        if name not in _PARAMETERS:
            # With an "@" after it, the "?" may be part of a password.
            label = "a parameter" if "@" in query else f"the parameter {name!r}"
            raise ValueError(
                f"the URL has {label}, but its parameters are {', '.join(_PARAMETERS)}"
            )
        if name in parameters or not value:
            raise ValueError(f"the URL's parameter {name!r} needs exactly one value")
        parameters[name] = value
    return parameters


def parse_url(url: str | None, tls: ssl.SSLContext | None) -> Address:
    """Error messages omit the URL, which may contain a password."""
    text = (url or os.environ.get("TROUPE_URL") or _DEFAULT_URL).strip()
    # urlsplit accepts only one host.
    hosts_match = _HOSTS_PATTERN.match(text)
    hosts = hosts_match["hosts"].split(",") if hosts_match else [""]
    try:
        parts = urlsplit(_HOSTS_PATTERN.sub(r"\1", text))
        nodes = tuple(map(_parse_node, hosts))
    except ValueError:
        raise ValueError("the URL's host or port is malformed") from None
    if parts.scheme not in _SCHEMES:
        raise ValueError("the URL must start with troupe://, troupes:// or unix://")
    is_unix, is_tls = parts.scheme == "unix", parts.scheme in _TLS_SCHEMES
    if parts.fragment or (is_unix and (any(hosts) or not parts.path)):
        raise ValueError("the URL is malformed: write unix:///path, and %23 for a #")
    if len(hosts) > 1 and not all(host.strip() for host in hosts):
        raise ValueError("the URL's list of nodes has an empty entry")

    query = _parse_query(parts.query)
    database = query.pop("db", "0" if is_unix else parts.path.strip("/") or "0")
    if not database.isdecimal():
        raise ValueError("the URL's database is not a number")
    direct, shard = query.pop("direct", "no").lower(), query.pop("shard", None)
    if direct not in ("yes", "no"):
        raise ValueError("the URL's parameter 'direct' must be yes or no")
    if direct == "yes" and (len(nodes) > 1 or shard):
        raise ValueError("a URL with direct=yes must name one node and no shard")
    timeout_ms = query.pop(
        "call-timeout", f"{_DEFAULT_CALL_TIMEOUT_SECONDS * 1000:.0f}"
    )
    if not timeout_ms.isdecimal():
        raise ValueError("the URL's call-timeout is not a number of milliseconds")
    if (query or tls) and not is_tls:
        raise ValueError("TLS settings need a troupes:// URL")
    if query and tls:
        raise ValueError("TLS settings must be in the URL or in `tls`, not in both")

    tls_files = {name: os.path.abspath(path) for name, path in query.items()}
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return Address(
        nodes=(Node(unquote(parts.path), None),) if is_unix else nodes,
        is_direct=direct == "yes",
        shard=shard,
        tls=(tls or create_tls_context(tls_files)) if is_tls else None,
        tls_files=tls_files if is_tls and not tls else None,
        call_timeout=int(timeout_ms) / 1000,
        database=int(database),
        credentials=(user, password) if user else (password,) if password else (),
    )
