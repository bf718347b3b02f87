"""Times `Fold` and a rewrite, for the tools in a JSON file or those of `toolfold example-server`.

python benchmark.py [TOOLS.json]
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from toolfold import ACTIVATE_TOOL, Api, Fold

APIS: list[Api] = ["anthropic", "responses", "chat", "gemini"]


def main() -> None:
    tools = json.loads(Path(sys.argv[1]).read_bytes()) if sys.argv[1:] else example_tools()
    first = milliseconds(partial(Fold, tools))
    later = statistics.median(milliseconds(partial(Fold, tools)) for _ in range(30))
    print(f"Fold of {len(tools)} tools: {first:.1f} ms the first time, then {later:.1f} ms")

    fold = Fold(tools)
    for api in APIS:
        body = request(api, fold, tools)
        text = json.dumps(body)
        jobs: list[Callable[[], object]] = [
            partial(write_and_parse, body),
            partial(fold.rewrite, api, body),
            partial(fold.rewrite, api, text),
        ]
        rounds = [[milliseconds(job) for job in jobs] for _ in range(200)]
        baseline, parsed, as_text = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{api}, {len(text) // 1000} KB: writing and parsing {baseline:.2f} ms, "
            f"rewrite {parsed - baseline:+.2f} ms; on text, as in the HTTP hook, {as_text:.2f} ms"
        )


def milliseconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return (time.perf_counter() - start) * 1000


def write_and_parse(body: object) -> object:
    return json.loads(json.dumps(body, separators=(",", ":")))


def example_tools() -> Any:
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "benchmark", "version": "1"},
    }
    command = [os.environ.get("TOOLFOLD", "toolfold"), "example-server"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        for method, params in [("initialize", hello), ("tools/list", {})]:
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
    return answer["result"]["tools"]


def request(api: Api, fold: Fold, tools: list[dict[str, Any]]) -> dict[str, Any]:
    """Every tool, and ten turns that each activate one."""
    history = [
        message
        for number, tool in enumerate(tools[:10])
        for message in turn(api, f"call_{number}", fold.activate(tools=[tool["name"]]))
    ]
    member = {"responses": "input", "gemini": "contents"}.get(api, "messages")
    return {
        "model": "any",
        member: history,
        "tools": [*(declare(api, tool) for tool in tools), fold.tool_for(api)],
    }


def declare(api: Api, tool: dict[str, Any]) -> object:
    named, schema = (
        {"name": tool["name"], "description": tool.get("description", "")},
        tool["inputSchema"],
    )
    return {
        "anthropic": named | {"input_schema": schema},
        "responses": {"type": "function", **named, "parameters": schema},
        "chat": {"type": "function", "function": named | {"parameters": schema}},
        "gemini": {"functionDeclarations": [named | {"parametersJsonSchema": schema}]},
    }[api]


def turn(api: Api, call_id: str, result: str) -> list[object]:
    words, name = "Please look into this. " * 20, {"name": ACTIVATE_TOOL}
    user = {"role": "user", "content": words}
    turns: dict[Api, list[object]] = {
        "anthropic": [
            user,
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": call_id, **name, "input": {}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}],
            },
        ],
        "responses": [
            user,
            {"type": "function_call", "call_id": call_id, **name, "arguments": "{}"},
            {"type": "function_call_output", "call_id": call_id, "output": result},
        ],
        "chat": [
            user,
            {
                "role": "assistant",
                "tool_calls": [{"id": call_id, "function": name | {"arguments": "{}"}}],
            },
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ],
        "gemini": [
            {"role": "user", "parts": [{"text": words}]},
            {"role": "model", "parts": [{"functionCall": {**name, "args": {}}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {**name, "response": {"output": result}}}],
            },
        ],
    }
    return turns[api]


if __name__ == "__main__":
    main()
