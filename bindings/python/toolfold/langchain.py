"""Folds the tools of a LangChain or LangGraph agent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ._fold import Fold, Options
from ._servers import Server, Unnamed, by_server

if TYPE_CHECKING:
    from langchain.agents.middleware.tool_search import SearchHit, ToolSearchMiddleware

__all__ = ["activate_tool", "fold_tools", "tool_search"]


def fold_tools(tools: Iterable[Any], **options: Unpack[Options]) -> Fold:
    """Folds the `tools` of `create_agent`. Dictionaries, a provider's own tools, stay shown."""
    own = (tool for tool in tools if not isinstance(tool, dict))
    return Fold(by_server((_server(tool), convert_to_openai_tool(tool)) for tool in own), **options)


def activate_tool(fold: Fold) -> BaseTool:
    """`activate_mcp_tools` as a tool of an agent."""
    tool = fold.tool
    return StructuredTool(
        name=tool["name"],
        description=tool["description"],
        args_schema=tool["inputSchema"],
        func=lambda **arguments: fold.activate(**arguments),
    )


def tool_search(
    tools: Sequence[BaseTool], *, limit: int = 5, **settings: Any
) -> ToolSearchMiddleware[Any, Any]:
    """LangChain's own tool search over these tools, with Toolfold's ranking and advertisement.

    It needs no HTTP hook. `settings` are those of `ToolSearchMiddleware`.
    """
    # The rest of this module needs only langchain-core.
    from langchain.agents.middleware.tool_search import ToolSearchMiddleware

    fold = fold_tools(tools)
    description = (
        f"Search for tools by what they should do. There are tools for:\n{fold.advertisement}"
    )
    settings.setdefault("search_tool_description", description)
    return ToolSearchMiddleware(
        retriever=_Retriever(fold, limit), searchable_tools=tools, **settings
    )


class _Retriever:
    def __init__(self, fold: Fold, limit: int) -> None:
        self._fold = fold
        self._limit = limit

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: object) -> list[SearchHit]:
        from langchain.agents.middleware.tool_search import SearchHit

        by_name = {tool.name: tool for tool in tools}
        names = self._fold.search(query, self._limit)
        return [SearchHit(by_name[name]) for name in names if name in by_name]


def _server(tool: object) -> Server:
    match getattr(tool, "metadata", None):
        case {"mcp": {"server": {"name": str(name)}}}:
            return name
        case {"mcp": _}:
            return Unnamed("mcp")
    return None
