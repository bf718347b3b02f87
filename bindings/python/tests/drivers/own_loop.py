"""The tools of an author who uses an SDK without a framework."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent, Tool
from rig import FUNCTIONS, SERVER_ARGUMENTS, SERVER_COMMAND, Turn

from toolfold import ACTIVATE_TOOL, Fold

SERVER = StdioServerParameters(command=SERVER_COMMAND, args=SERVER_ARGUMENTS)


class Toolbox:
    def __init__(self, turn: Turn, server: Client, listed: list[Tool]) -> None:
        self._turn, self._server = turn, server
        self._listed = {tool.name for tool in listed}
        self.tools = [*(Tool(**definition) for definition in FUNCTIONS), *listed]
        self.fold = Fold(self.tools, **turn.options)

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        if name == ACTIVATE_TOOL:
            return self.fold.activate(**arguments)
        if not self._turn.decide(name):
            return "The user declined."
        if name not in self._listed:
            return self._turn.function(name)(**arguments)
        result = await self._server.call_tool(name, arguments)
        return "".join(block.text for block in result.content if isinstance(block, TextContent))


@asynccontextmanager
async def open_toolbox(turn: Turn) -> AsyncIterator[Toolbox]:
    async with Client(SERVER) as server:
        yield Toolbox(turn, server, (await server.list_tools()).tools)
