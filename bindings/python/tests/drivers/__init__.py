"""An agent in each framework, with 60 functions and 300 MCP tools that all need approval."""

import asyncio
import importlib

from rig import Turn


def run(driver: str, turn: Turn) -> Turn:
    asyncio.run(importlib.import_module(f"drivers.{driver}").run(turn))
    return turn
