import copy
import json
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
)
from agents.mcp import MCPServerStdio
from agents.result import RunResult, RunResultStreaming
from openai import AsyncOpenAI
from rig import FUNCTIONS, KEY, MODELS, SERVER_ARGUMENTS, SERVER_COMMAND, Turn

from toolfold import Fold
from toolfold.openai_agents import fold_agent

UNTRACED = RunConfig(tracing_disabled=True)


async def run(turn: Turn) -> None:
    async with mcp_server() as server:
        agent = Agent(name="Clerk", instructions="Be brief.", mcp_servers=[server])
        agent.tools = [function(turn, definition) for definition in FUNCTIONS]
        agent.model = model(turn, await fold_agent(agent, **turn.options))

        result = await _run(
            turn, agent, [*(turn.history or []), {"role": "user", "content": turn.prompt}]
        )
        while result.interruptions:
            state = result.to_state()
            for waiting in result.interruptions:
                (state.approve if turn.decide(waiting.name or "") else state.reject)(waiting)
            result = await _run(turn, agent, state)
    turn.answer, turn.history = result.final_output, result.to_input_list()


def mcp_server(name: str | None = None) -> MCPServerStdio:
    return MCPServerStdio(
        {"command": SERVER_COMMAND, "args": SERVER_ARGUMENTS},
        name=name,
        cache_tools_list=True,
        require_approval="always",
        client_session_timeout_seconds=60,
    )


def model(turn: Turn, fold: Fold) -> OpenAIResponsesModel | OpenAIChatCompletionsModel:
    client = AsyncOpenAI(
        base_url=f"{turn.url}/v1", api_key=KEY, http_client=fold.async_http_client()
    )
    kind = OpenAIResponsesModel if turn.api == "responses" else OpenAIChatCompletionsModel
    return kind(MODELS[turn.api], client)


def function(
    turn: Turn, definition: dict[str, Any], *, needs_approval: bool = True
) -> FunctionTool:
    async def invoke(_context: object, arguments: str) -> str:
        return turn.function(definition["name"])(**json.loads(arguments))

    name, description, schema = definition.values()
    return FunctionTool(
        name, description, copy.deepcopy(schema), invoke, needs_approval=needs_approval
    )


async def _run(turn: Turn, agent: Agent, start: Any) -> RunResult | RunResultStreaming:
    if not turn.streams:
        return await Runner.run(agent, start, run_config=UNTRACED)
    result = Runner.run_streamed(agent, start, run_config=UNTRACED)
    async for _ in result.stream_events():
        pass
    return result
