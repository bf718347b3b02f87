from collections.abc import AsyncIterable
from typing import Any

from fastmcp.client.transports import StdioTransport
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelMessagesTypeAdapter,
    Tool,
)
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from rig import FUNCTIONS, KEY, MODELS, SERVER_ARGUMENTS, SERVER_COMMAND, Turn

from toolfold.pydantic_ai import Folding


async def run(turn: Turn) -> None:
    server = MCPToolset(
        StdioTransport(SERVER_COMMAND, SERVER_ARGUMENTS, keep_alive=False), init_timeout=60
    )
    agent: Agent[None, str | DeferredToolRequests] = Agent(
        model(turn),
        instructions="Be brief.",
        toolsets=[functions(turn).approval_required(), server.approval_required()],
        output_type=[str, DeferredToolRequests],
        capabilities=[Folding(**turn.options)],
    )
    handler = _drain if turn.streams else None
    async with agent:
        history = ModelMessagesTypeAdapter.validate_json(turn.history or "[]")
        result = await agent.run(turn.prompt, message_history=history, event_stream_handler=handler)
        while isinstance(result.output, DeferredToolRequests):
            decisions = DeferredToolResults()
            for waiting in result.output.approvals:
                decisions.approvals[waiting.tool_call_id] = turn.decide(waiting.tool_name)
            result = await agent.run(
                message_history=result.all_messages(),
                deferred_tool_results=decisions,
                event_stream_handler=handler,
            )
    turn.answer, turn.history = result.output, result.all_messages_json().decode()


def functions(turn: Turn, **settings: Any) -> FunctionToolset[Any]:
    tools = [
        Tool.from_schema(
            turn.function(it["name"]), it["name"], it["description"], it["inputSchema"], **settings
        )
        for it in FUNCTIONS
    ]
    return FunctionToolset(tools)


def model(turn: Turn) -> Model:
    name, hook = MODELS[turn.api], Folding.async_http_client()
    if turn.api == "anthropic":
        settings = AnthropicModelSettings(
            anthropic_thinking={"type": "adaptive"},
            anthropic_cache_tool_definitions=True,
            max_tokens=1000,
        )
        provider = AnthropicProvider(base_url=turn.url, api_key=KEY, http_client=hook)
        return AnthropicModel(name, provider=provider, settings=settings)
    if turn.api == "gemini":
        return GoogleModel(
            name, provider=GoogleProvider(base_url=turn.url, api_key=KEY, http_client=hook)
        )
    kind = OpenAIResponsesModel if turn.api == "responses" else OpenAIChatModel
    return kind(
        name, provider=OpenAIProvider(base_url=f"{turn.url}/v1", api_key=KEY, http_client=hook)
    )


async def _drain(_context: object, events: AsyncIterable[object]) -> None:
    async for _ in events:
        pass
