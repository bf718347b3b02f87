from collections.abc import Iterable


def by_server(tools: Iterable[tuple[str | None, object]]) -> dict[str, list[object]]:
    """Definitions under the names of their servers, or under "" to have their groups derived."""
    servers: dict[str, list[object]] = {}
    for server, definition in tools:
        servers.setdefault(server or "", []).append(definition)
    return servers
