from typing import Any

from anthropic import AsyncAnthropic
from anthropic.lib.tools import BetaAsyncFunctionTool
from mcp.types import Tool
from rig import KEY, MODELS, Turn

from toolfold.anthropic import async_activate_tool

from .own_loop import Toolbox, open_toolbox


async def run(turn: Turn) -> None:
    turn.history = [*(turn.history or []), {"role": "user", "content": turn.prompt}]
    async with open_toolbox(turn) as toolbox:
        client = AsyncAnthropic(
            base_url=turn.url, api_key=KEY, http_client=toolbox.fold.async_http_client()
        )
        runner: Any = client.beta.messages.tool_runner(
            model=MODELS["anthropic"],
            max_tokens=1000,
            thinking={"type": "adaptive"},
            messages=list(turn.history),
            tools=[
                *(_runnable(toolbox, tool) for tool in toolbox.tools),
                async_activate_tool(toolbox.fold),
            ],
            stream=turn.streams,
        )
        async for reply in runner:
            message = await reply.get_final_message() if turn.streams else reply
            turn.history.append(
                {"role": "assistant", "content": [it.to_dict() for it in message.content]}
            )
            if results := await runner.generate_tool_call_response():
                turn.history.append(results)
    turn.answer = message.content[-1].text


def _runnable(toolbox: Toolbox, tool: Tool) -> BetaAsyncFunctionTool[Any]:
    async def call(**arguments: Any) -> str:
        return await toolbox.call(tool.name, arguments)

    return BetaAsyncFunctionTool(
        call, name=tool.name, description=tool.description, input_schema=tool.input_schema
    )
