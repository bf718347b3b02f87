"""Folds the tools of a Pydantic AI agent."""

import copy
import functools
import itertools
import json
from collections.abc import AsyncGenerator, Awaitable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, Unpack

import httpx2
from pydantic_ai import (
    AbstractToolset,
    AgentRunResult,
    FunctionToolset,
    ModelMessage,
    ModelResponse,
    RunContext,
    Tool,
    ToolDefinition,
    ToolsetTool,
    WrapperToolset,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import Model, ModelRequestContext, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.usage import RequestUsage

from . import _http, _native
from ._fold import ACTIVATE_TOOL, Fold, Options, to_json, warn_of_unmatched
from ._servers import Server, Unnamed, by_server

__all__ = ["Folding", "search"]

_Result = TypeVar("_Result")

# In the `provider_details` of the first response. A browser could write its `metadata`.
_SAVED_KEY = "toolfold"

# Runs that share a model may have different tools, so the hook asks which run is sending.
_sending: ContextVar[_native.Fold | None] = ContextVar("toolfold_sending", default=None)


class Folding(AbstractCapability[Any]):
    """A capability that folds whatever tools a run has. The provider needs `async_http_client`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options = options
        # That of the latest step, in the copy that each run gets.
        self._fold: Fold | None = None
        # What has matched no tool in any step so far.
        self._unmatched: list[str] | None = None

    @staticmethod
    def async_http_client(via: httpx2.AsyncClient | None = None) -> httpx2.AsyncClient:
        """A client for the provider, as `Fold.async_http_client` is."""
        client: httpx2.AsyncClient = _http.async_client(_sending.get, via)
        return client

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Other capabilities may hide or rename tools.
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _FoldedToolset(toolset, self)

    def get_wrapper_model(self, model: Model) -> Model | None:
        return _FoldedModel(model, self._fold) if self._fold else None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # The framework would defer a tool that appears during a run, and no such request is folded.
        parameters = replace(request_context.model_request_parameters, introduced_tool_names=set())
        return replace(request_context, model_request_parameters=parameters)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._fold and _saved_in(ctx.messages) is None:
            details = response.provider_details or {}
            response.provider_details = {**details, _SAVED_KEY: self._fold.save()}
        return response

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        if "allow_unmatched" not in self._options:
            warn_of_unmatched(self._unmatched or [])
        return result

    def _refold(self, ctx: RunContext[Any], tools: Iterable[ToolsetTool[Any]]) -> Fold:
        options: Options = {"allow_unmatched": True, **self._options}
        # The advertisement stays as it began, since caches and signed thinking depend on it.
        if saved := self._fold.save() if self._fold else _saved_in(ctx.messages):
            options["saved"] = saved
        self._fold = _fold(((_server(tool), tool.tool_def) for tool in tools), options)
        before, now = self._unmatched, self._fold._native.unmatched()
        self._unmatched = [it for it in now if before is None or it in before]
        return self._fold


def search(
    ctx: RunContext[Any], queries: Sequence[str], tools: Sequence[ToolDefinition]
) -> list[str]:
    """Toolfold's ranking, for `ToolSearch(strategy=search)`. It needs no HTTP hook."""
    fold = _fold(((_chosen_id(tool), tool) for tool in tools), {})
    places = itertools.zip_longest(*(fold.search(query) for query in queries))
    return list(dict.fromkeys(name for place in places for name in place if name))


@dataclass
class _FoldedToolset(WrapperToolset[Any]):
    folding: Folding

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        if not tools:
            return tools
        fold = self.folding._refold(ctx, tools.values())
        declared = fold.tool
        activate = Tool.from_schema(
            fold.activate,
            ACTIVATE_TOOL,
            declared["description"],
            declared["inputSchema"],
            strict=False,
        )
        return {**await FunctionToolset([activate]).get_tools(ctx), **tools}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        owner = tool.toolset if name == ACTIVATE_TOOL else self.wrapped
        return await owner.call_tool(name, tool_args, ctx, tool)


class _FoldedModel(WrapperModel):
    """Tells the hook whose request it is about to see."""

    def __init__(self, wrapped: Model, fold: Fold) -> None:
        super().__init__(wrapped)
        self._fold = fold

    async def request(self, *arguments: Any, **named: Any) -> ModelResponse:
        return await self._folded(super().request(*arguments, **named))

    async def count_tokens(self, *arguments: Any, **named: Any) -> RequestUsage:
        return await self._folded(super().count_tokens(*arguments, **named))

    @asynccontextmanager
    async def request_stream(
        self, *arguments: Any, **named: Any
    ) -> AsyncGenerator[StreamedResponse]:
        async with AsyncExitStack() as stack:
            stream = super().request_stream(*arguments, **named)
            yield await self._folded(stack.enter_async_context(stream))

    async def _folded(self, sending: Awaitable[_Result]) -> _Result:
        token = _sending.set(self._fold._native)
        try:
            return await sending
        finally:
            _sending.reset(token)


def _fold(tools: Iterable[tuple[Server, ToolDefinition]], options: Options) -> Fold:
    servers = by_server((server, _definition(tool)) for server, tool in tools)
    return _cached_fold(to_json([servers, options], "invalid"))


@functools.lru_cache(maxsize=16)
def _cached_fold(arguments: str) -> Fold:
    tools, options = json.loads(arguments)
    return Fold(tools, **options)


def _saved_in(messages: Iterable[ModelMessage]) -> str | None:
    responses = (it.provider_details or {} for it in messages if isinstance(it, ModelResponse))
    return next((details[_SAVED_KEY] for details in responses if _SAVED_KEY in details), None)


def _server(tool: ToolsetTool[Any]) -> Server:
    toolset = tool.toolset
    while isinstance(toolset, WrapperToolset):
        toolset = toolset.wrapped
    unnamed = None if isinstance(toolset, FunctionToolset) else Unnamed(id(toolset))
    return _chosen_id(tool.tool_def) or unnamed


def _chosen_id(tool: ToolDefinition) -> str | None:
    # The framework's own ids, such as `<agent>`, say nothing to a model.
    return None if (tool.toolset_id or "").startswith("<") else tool.toolset_id


def _definition(tool: ToolDefinition) -> dict[str, object]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters_json_schema,
    }
