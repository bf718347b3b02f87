import json
from typing import Any

from openai import OpenAI
from rig import KEY, MODELS, Turn

from .own_loop import Toolbox, open_toolbox


async def run(turn: Turn) -> None:
    turn.history = [*(turn.history or []), {"role": "user", "content": turn.prompt}]
    async with open_toolbox(turn) as toolbox:
        client = OpenAI(
            base_url=f"{turn.url}/v1", api_key=KEY, http_client=toolbox.fold.http_client()
        )
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in toolbox.tools
        ]
        step = _responses_step if turn.api == "responses" else _chat_step
        while not turn.answer:
            await step(turn, client, toolbox, functions)


async def _responses_step(
    turn: Turn, client: OpenAI, toolbox: Toolbox, functions: list[dict[str, Any]]
) -> None:
    tools = [*({"type": "function", **it} for it in functions), toolbox.fold.tool_for("responses")]
    request: dict[str, Any] = {"model": MODELS["responses"], "input": turn.history, "tools": tools}
    if turn.streams:
        *_, last = client.responses.create(**request, stream=True)
        response = last.response
    else:
        response = client.responses.create(**request)
    turn.history += [item.to_dict() for item in response.output]
    turn.answer = response.output_text
    for item in response.output:
        if item.type == "function_call":
            output = await toolbox.call(item.name, json.loads(item.arguments))
            turn.history.append(
                {"type": "function_call_output", "call_id": item.call_id, "output": output}
            )


async def _chat_step(
    turn: Turn, client: OpenAI, toolbox: Toolbox, functions: list[dict[str, Any]]
) -> None:
    tools = [
        *({"type": "function", "function": it} for it in functions),
        toolbox.fold.tool_for("chat"),
    ]
    request: dict[str, Any] = {"model": MODELS["chat"], "messages": turn.history, "tools": tools}
    completion: Any
    if turn.streams:
        with client.chat.completions.stream(**request) as stream:
            completion = stream.get_final_completion()
    else:
        completion = client.chat.completions.create(**request)
    message = completion.choices[0].message
    turn.history.append(message.to_dict(exclude_none=True))
    turn.answer = message.content or ""
    for call in message.tool_calls or []:
        output = await toolbox.call(call.function.name, json.loads(call.function.arguments))
        turn.history.append({"role": "tool", "tool_call_id": call.id, "content": output})
