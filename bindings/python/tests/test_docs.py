"""The examples of the README and of docs/python.md, run as they are printed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from rig import CHECKOUT, KEY, SERVER_COMMAND, Mock, activate, call, say

from toolfold import ACTIVATE_TOOL, Api

# What the README's lines take for granted.
README_START = """
from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
toolsets = [MCPToolset(StdioTransport("toolfold", ["example-server"], keep_alive=False))]
"""
README_END = "print(agent.run_sync('Is staging healthy?').output)"


def examples(page: str) -> list[str]:
    return re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def run(example: str, **variables: str) -> str:
    path = f"{Path(SERVER_COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
    variables |= {"PATH": path, "OPENAI_AGENTS_DISABLE_TRACING": "1"}
    return subprocess.check_output(
        [sys.executable, "-c", example], env=os.environ | variables, text=True
    )


*AGENTS, OPTIONS = examples("docs/python.md")
(README,) = examples("README.md")


@pytest.mark.parametrize(
    "example",
    [*AGENTS, README_START + README + README_END],
    ids=["openai_agents", "pydantic_ai", "langchain", "anthropic", "google", "openai", "readme"],
)
def test_each_agent_activates_and_calls_a_tool(mock: Mock, example: str) -> None:
    api: Api = "anthropic" if "claude" in example else "responses"
    url = mock.start(
        "gemini" if "gemini" in example else api,
        activate(query="check the health of staging"),
        call("cluster_check_health", environment="staging"),
        say("Yes."),
    )
    output = run(
        example,
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_API_KEY=KEY,
        OPENAI_BASE_URL=f"{url}/v1",
        OPENAI_API_KEY=KEY,
        GOOGLE_GEMINI_BASE_URL=url,
        GOOGLE_API_KEY=KEY,
    )
    assert output == "Yes.\n"
    first, _, last = mock.requests(url)
    assert first.shown == [ACTIVATE_TOOL]
    assert "42/42" in json.dumps(last.body)


def test_the_options_shape_the_advertisement() -> None:
    assert "refunds: Give money back" in run(OPTIONS)
