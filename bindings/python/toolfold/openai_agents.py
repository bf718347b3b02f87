"""Folds the tools of an agent of the OpenAI Agents SDK."""

from typing import Any, Unpack

from agents import (
    Agent,
    AgentBase,
    FunctionTool,
    FunctionToolResult,
    RunContextWrapper,
    ToolsToFinalOutputFunction,
    ToolsToFinalOutputResult,
)
from agents.tool import get_function_tool_origin

from ._error import FoldError
from ._fold import ACTIVATE_TOOL, Fold, Options, warn_of_unmatched
from ._servers import Server, Unnamed, by_server

__all__ = ["activate_tool", "fold_agent"]

# A server that the author has not named is called after its command or its URL.
_UNNAMED = ("stdio: ", "sse: ", "streamable_http: ")


async def fold_agent(agent: Agent[Any], *, context: Any = None, **options: Unpack[Options]) -> Fold:
    """Folds the agent's functions and MCP tools, and gives it `activate_mcp_tools`.

    Its MCP servers must be connected, and their filters get `context`. A function whose
    `is_enabled` may hide it is not folded, so that no activation can name it.

    Call it again when the tools change. The clients of the agent's earlier folds then follow.
    """
    earlier = [it for it in map(_activate_of, agent.tools) if it and it.agent_id == id(agent)]
    own = [tool for tool in agent.tools if not _activate_of(tool)]
    tools = [*own, *await agent.get_mcp_tools(RunContextWrapper(context))]
    functions = [tool for tool in tools if isinstance(tool, FunctionTool)]
    folded = [tool for tool in functions if tool.is_enabled is True]
    # An option may rightly name a tool that only some runs have.
    filters = (getattr(server, "tool_filter", None) for server in agent.mcp_servers)
    is_lenient = "allow_unmatched" not in options and (
        len(folded) < len(functions) or any(map(callable, filters))
    )
    if is_lenient:
        options["allow_unmatched"] = True
    fold = Fold(by_server((_server(tool), _definition(tool)) for tool in folded), **options)
    if is_lenient:
        warn_of_unmatched(fold._native.unmatched())
    for activate in earlier:
        fold._hook = activate.fold._hook
        fold._hook.fold = fold._native
    agent.tools = [*own, _function_tool(_Activate(fold, id(agent)))]
    _go_on_after_activations(agent)
    return fold


def activate_tool(fold: Fold) -> FunctionTool:
    """`activate_mcp_tools` as a tool of an agent."""
    return _function_tool(_Activate(fold, None))


class _Activate:
    def __init__(self, fold: Fold, agent_id: int | None) -> None:
        self.fold = fold
        # A clone shares this tool, and folding it must leave the original's clients alone.
        self.agent_id = agent_id

    async def __call__(self, _context: object, arguments: str) -> str:
        return self.fold._native.activate(arguments)


class _WithoutActivations:
    """A `tool_use_behavior` that is asked only about the results of real tools."""

    def __init__(self, decide: ToolsToFinalOutputFunction[Any]) -> None:
        self._decide = decide

    def __call__(self, context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
        real = [result for result in results if result.tool.name != ACTIVATE_TOOL]
        return self._decide(context, real) if real else ToolsToFinalOutputResult(False)


def _go_on_after_activations(agent: Agent[Any]) -> None:
    behavior = agent.tool_use_behavior
    if behavior == "stop_on_first_tool":
        agent.tool_use_behavior = _WithoutActivations(_stop_on_first)
        # The first real tool ends the run, so the choice can last until then without a loop.
        if agent.model_settings.tool_choice == "required":
            agent.reset_tool_choice = False
    elif callable(behavior) and not isinstance(behavior, _WithoutActivations):
        agent.tool_use_behavior = _WithoutActivations(behavior)


def _stop_on_first(_context: object, results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
    return ToolsToFinalOutputResult(True, results[0].output)


def _check_behavior(_context: object, agent: AgentBase[Any]) -> bool:
    if isinstance(agent, Agent) and agent.tool_use_behavior == "stop_on_first_tool":
        cause = "with stop_on_first_tool, an activation would be the final output"
        raise FoldError(f"{cause}; call fold_agent after setting it", "invalid")
    return True


def _function_tool(activate: _Activate) -> FunctionTool:
    tool = activate.fold.tool
    return FunctionTool(
        ACTIVATE_TOOL,
        tool["description"],
        tool["inputSchema"],
        activate,
        strict_json_schema=False,
        is_enabled=_check_behavior,
    )


def _activate_of(tool: object) -> _Activate | None:
    invoke = getattr(tool, "on_invoke_tool", None)
    return invoke if isinstance(invoke, _Activate) else None


def _server(tool: FunctionTool) -> Server:
    origin = get_function_tool_origin(tool)
    name = origin.mcp_server_name if origin else None
    return Unnamed(name) if name and name.startswith(_UNNAMED) else name


def _definition(tool: FunctionTool) -> dict[str, object]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.params_json_schema,
    }
