"""What the tests share: the mock model, the MCP server and the author's functions."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolfold import ACTIVATE_TOOL, Api, Options

CHECKOUT = Path(os.environ["TOOLFOLD_CHECKOUT"])
FUNCTIONS: list[dict[str, Any]] = json.loads(
    (CHECKOUT / "bindings/testing/functions.json").read_text()
)
# An MCP server with 300 tools.
SERVER_COMMAND, SERVER_ARGUMENTS = os.environ["TOOLFOLD"], ["example-server"]

APIS: list[Api] = ["anthropic", "responses", "chat", "gemini"]
KEY = "dummy-key-for-tests"
MODELS = {
    "anthropic": "claude-opus-5-5",
    "responses": "gpt-5.4",
    "chat": "gpt-4.1",
    "gemini": "gemini-3.5-flash",
}

Step = dict[str, Any]


def say(text: str) -> Step:
    return {"say": text}


def call(name: str, /, **arguments: object) -> Step:
    return {"calls": [[name, arguments]]}


def activate(**arguments: object) -> Step:
    return call(ACTIVATE_TOOL, **arguments)


@dataclass
class Request:
    body: dict[str, Any]
    complaint: str | None
    shown: list[str]
    toolTokens: int
    continues: bool


class Mock:
    """The program of crates/toolfold-mock-model."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def start(self, api: Api, *steps: Step) -> str:
        """The URL of a new model."""
        return str(self._ask({"start": {"api": api, "steps": steps}})["url"])

    def requests(self, url: str) -> list[Request]:
        """What the model has received, all of which it must have accepted."""
        requests = [Request(**request) for request in self._ask({"report": url})]
        assert [request.complaint for request in requests if request.complaint] == []
        return requests

    def _ask(self, command: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(command), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@dataclass
class Turn:
    """One turn of an agent: what a driver is to do, and then what happened."""

    api: Api
    url: str
    prompt: str
    history: Any = None
    streams: bool = False
    approves: bool = True
    options: Options = field(default_factory=lambda: Options())
    answer: str = ""
    asked: list[str] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)

    def decide(self, tool: str) -> bool:
        self.asked.append(tool)
        return self.approves

    def function(self, name: str) -> Callable[..., str]:
        def run(**arguments: object) -> str:
            self.ran.append(name)
            return f"{name} ran with {' and '.join(map(str, arguments.values()))}"

        return run
