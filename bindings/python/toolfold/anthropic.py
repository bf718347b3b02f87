"""`activate_mcp_tools` for the tool runner of the anthropic SDK."""

from typing import Any

from anthropic.lib.tools import BetaAsyncFunctionTool, BetaFunctionTool

from ._fold import Fold

__all__ = ["activate_tool", "async_activate_tool"]


def activate_tool(fold: Fold) -> BetaFunctionTool[Any]:
    """For `Anthropic().beta.messages.tool_runner`."""

    def activate(**arguments: Any) -> str:
        return fold.activate(**arguments)

    return BetaFunctionTool(activate, **_declaration(fold))


def async_activate_tool(fold: Fold) -> BetaAsyncFunctionTool[Any]:
    """For `AsyncAnthropic().beta.messages.tool_runner`."""

    async def activate(**arguments: Any) -> str:
        return fold.activate(**arguments)

    return BetaAsyncFunctionTool(activate, **_declaration(fold))


def _declaration(fold: Fold) -> dict[str, Any]:
    tool = fold.tool
    return {
        "name": tool["name"],
        "description": tool["description"],
        "input_schema": tool["inputSchema"],
    }
