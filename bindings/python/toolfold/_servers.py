from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Unnamed:
    """A server whose tools are kept together, though it has no name to show."""

    identity: Hashable


# `None` is for the author's own functions.
Server = str | Unnamed | None


def by_server(tools: Iterable[tuple[Server, object]]) -> dict[str, Any]:
    """Definitions as the groups of a `Fold`."""
    servers: dict[Server, list[object]] = {}
    for server, definition in tools:
        servers.setdefault(server or None, []).append(definition)
    groups: dict[str, Any] = {}
    for number, (server, definitions) in enumerate(servers.items()):
        if isinstance(server, Unnamed):
            groups[f"\0{number}"] = {"unnamed": True, "tools": definitions}
        else:
            groups[server or ""] = definitions
    return groups
