"""Folds the tools of an agent of the OpenAI Agents SDK."""

from typing import Any, Unpack

from agents import Agent, FunctionTool, RunContextWrapper
from agents.tool import get_function_tool_origin

from ._fold import ACTIVATE_TOOL, Fold, Options
from ._servers import by_server

__all__ = ["activate_tool", "fold_agent"]

# A server that the author has not named is called after its command or its URL.
_UNNAMED = ("stdio: ", "sse: ", "streamable_http: ")


async def fold_agent(agent: Agent[Any], *, context: Any = None, **options: Unpack[Options]) -> Fold:
    """Folds the agent's functions and MCP tools, and gives it `activate_mcp_tools`.

    Its MCP servers must be connected, and their filters get `context`. A function whose
    `is_enabled` may hide it is not folded, so that no activation can name it.
    """
    own = [
        tool
        for tool in agent.tools
        if not isinstance(getattr(tool, "on_invoke_tool", None), _Activate)
    ]
    tools = [*own, *await agent.get_mcp_tools(RunContextWrapper(context))]
    functions = [
        tool for tool in tools if isinstance(tool, FunctionTool) and tool.is_enabled is True
    ]
    fold = Fold(by_server((_server(tool), _definition(tool)) for tool in functions), **options)
    agent.tools = [*own, activate_tool(fold)]
    return fold


def activate_tool(fold: Fold) -> FunctionTool:
    """`activate_mcp_tools` as a tool of an agent."""
    tool = fold.tool
    return FunctionTool(
        ACTIVATE_TOOL,
        tool["description"],
        tool["inputSchema"],
        _Activate(fold),
        strict_json_schema=False,
    )


class _Activate:
    def __init__(self, fold: Fold) -> None:
        self._fold = fold

    async def __call__(self, _context: object, arguments: str) -> str:
        return self._fold._native.activate(arguments)


def _server(tool: FunctionTool) -> str | None:
    origin = get_function_tool_origin(tool)
    name = origin.mcp_server_name if origin else None
    return None if name is None or name.startswith(_UNNAMED) else name


def _definition(tool: FunctionTool) -> dict[str, object]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.params_json_schema,
    }
